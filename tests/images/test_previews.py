import numpy as np
import pytest
from images.pictures import paletted, plain, saved
from PIL import Image

import blindpress as bp
from blindpress.images.page import Page, PageInfo
from blindpress.images.previews import smoothed
from blindpress.images.quality import psnr_db
from blindpress.lab import samples


@pytest.mark.parametrize("reduction", [2, 4, 8])
def test_a_ramp_gives_the_mean_of_each_cell_across_bands(reduction):
    ramp = np.add.outer(2 * np.arange(2400), 4 * np.arange(2400)).astype(np.uint16)[..., None]
    means = ramp.reshape(-1, reduction, 2400 // reduction, reduction).mean(axis=(1, 3))
    result = smoothed(Page(ramp[::reduction, ::reduction], PageInfo(65535)), reduction)
    np.testing.assert_array_equal(result.samples[:-1, :-1, 0], means[:-1, :-1])


def test_the_colour_under_a_transparent_pixel_does_not_bleed():
    page = Page(np.array([[[200, 255], [0, 0]]], np.uint8), PageInfo())
    assert smoothed(page, 2).samples[0, 0].tolist() == [200, 191]


@pytest.mark.parametrize("page", [paletted(alpha=0), plain(1, 1), plain(4, 65535), plain(3, 15)])
def test_any_page_gives_a_valid_one(page):
    result = smoothed(page, 4)
    result.check()
    assert (result.height, result.width, result.depth) == (page.height, page.width, max(page.depth, 8))


@pytest.mark.parametrize("picture", [samples.photograph(128, 160), samples.document(400, 520)], ids=["photo", "page"])
def test_a_preview_is_nearer_to_a_smooth_reduction_than_its_samples_are(picture, key):
    quarter = bp.compress(bp.encrypt(picture, key, effort="fast"), offer="quarter")
    truth = np.asarray(Image.fromarray(picture).convert("L").reduce(4))
    results = (bp.decrypt(quarter, key, smooth=smooth).pages[0].to_pil().convert("L") for smooth in (True, False))
    filtered, sampled = (psnr_db(truth, np.asarray(result), 255) for result in results)
    assert filtered > sampled + 3


@pytest.mark.parametrize("format", ["PPM", "GIF", "BMP", "PNG", "TIFF", "PDF"])
def test_a_preview_can_always_be_saved_in_its_sources_format(format, key):
    sealed = bp.encrypt(source := saved(samples.document(400, 520), format), key, images_only=True, effort="fast")
    assert bytes(bp.decrypt(bp.compress(sealed, offer="half"), key))[:2] == source[:2]
