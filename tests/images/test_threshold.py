import numpy as np
import pytest
from PIL import Image

import blindpress as bp

# Few levels, none of them black or white, so that narrowing would renumber them.
GREYS = np.random.default_rng(0).choice(np.uint8([90, 100, 127, 128, 140]), (24, 30))


def with_palette():
    image = Image.fromarray(255 - GREYS).convert("P")
    image.putpalette([255 - index for index in range(256) for _ in range(3)])
    return image


def half_transparent():
    return Image.fromarray(np.dstack([np.zeros_like(GREYS), 255 - GREYS]))


def round_trip(image, key, level=128):
    return bp.decrypt(bp.compress(bp.encrypt(image, key, scheme="mrf", threshold=level)), key)


@pytest.mark.parametrize(
    "image",
    [
        GREYS,
        GREYS * np.uint16(257),
        np.dstack([GREYS] * 3),
        with_palette(),
        half_transparent(),
        Image.fromarray(GREYS).convert("CMYK"),
    ],
    ids=["grey", "16-bit", "rgb", "palette", "alpha", "cmyk"],
)
def test_a_threshold_is_on_the_users_scale_however_the_image_is_stored(image, key):
    result = round_trip(image, key)
    np.testing.assert_array_equal(np.asarray(result), GREYS >= 128, strict=True)
    assert (result.exact, result.verified) == (False, True)


def test_colours_are_weighed_as_luma(key):
    primaries = 255 * np.eye(3, dtype=np.uint8)[None]
    assert np.asarray(round_trip(primaries, key, 128)).tolist() == [[False, True, False]]
    assert np.asarray(round_trip(primaries, key, 76)).tolist() == [[True, True, False]]


def test_the_command_writes_one_bit_and_says_that_it_is_not_exact(command, key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key.save("my.key")
    Image.fromarray(GREYS).save("grey.png", dpi=(300, 300))
    refused = command("encrypt grey.png -k my.key --scheme mrf -o a.blind")
    assert refused.status != 0
    assert "--threshold 128" in refused.err
    assert command("encrypt grey.png -k my.key --scheme mrf --threshold 128 -o a.blind").status == 0
    assert "after a threshold" in command("decrypt a.blind -k my.key -o back.png").err
    assert command("decrypt a.blind -k my.key --require exact -o never.png").status != 0
    with Image.open("back.png") as back:
        assert (back.mode, round(back.info["dpi"][0])) == ("1", 300)
