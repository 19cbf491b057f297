"""What the model of documents makes of a page."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import blindpress as bp
from blindpress.container.page import Geometry
from blindpress.lab import samples
from blindpress.native.workers import Workers
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, positions_of
from blindpress.schemes.layered.layouts.pyramid.documents import matching
from blindpress.schemes.layered.layouts.pyramid.documents.classes import INK, PAPER
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid


def size(page, key):
    small = bp.compress(bp.encrypt(page, key))
    np.testing.assert_array_equal(bp.decrypt(small, key), page)
    return len(small)


def test_white_on_black_costs_what_black_on_white_does(key):
    page = samples.document(600, 500)
    assert size(~page, key) == pytest.approx(size(page, key), rel=0.03)


@pytest.mark.parametrize("period", [(41, 53), (41, 54), (40, 53)])
def test_template_matches_predict_pixels_that_they_saw_at_another_parity(period):
    blobs = gaussian_filter(np.random.default_rng(0).normal(size=period), 2, mode="wrap") > 0
    page = np.where(np.tile(blobs, (6, 6))[:240, :300], INK, PAPER)
    layout = DocumentPyramid(Geometry(240, 300, 1, 1))
    canvas, (current,) = Canvas(layout.geometry, 1, np.int8), layout.stages[-1].passes
    canvas.descend(0)
    canvas.inside[0] = page
    canvas.inside[0, 1::2, ::2] = 0
    finder, inputs = matching.TemplateMatcher(canvas, Workers(1)), np.empty((current.size, matching.INPUTS), np.int16)
    finder.search(current, np.ones(current.size, bool), sweeps=4)
    finder.describe(positions_of(canvas.grid(current), np.arange(current.size, dtype=np.uint32)), inputs)

    truth, around = page[1::2, ::2], gaussian_filter(canvas.inside[0].astype(float), 0.7)[1::2, ::2]
    predicted = np.sign(inputs[:, 64] - inputs[:, 68]).reshape(truth.shape)
    assert np.count_nonzero(predicted != truth) < np.count_nonzero(np.sign(around) != truth) / 4
