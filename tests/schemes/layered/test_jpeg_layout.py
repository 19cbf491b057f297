"""The JPEG layout computes what docs/spec/jpeg.md says, and refuses what no owner writes."""

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from images.pictures import saved
from PIL import Image
from schemes.layered import roles
from schemes.layered.second import jpeg as second
from schemes.layered.second.parameters import read_generations

import blindpress as bp
from blindpress.images.jpeg.coefficients import Coefficients, Frame
from blindpress.images.jpeg.recipe import take_apart
from blindpress.lab import samples
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.decoder import new_model
from blindpress.schemes.layered.layouts.jpeg import owner
from blindpress.schemes.layered.layouts.jpeg.layout import JpegLayout
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.traversal import Part

ROWS = [row for row in generations.GENERATIONS if row.layout is JpegLayout]


def coefficients(height, width, mode="RGB", **settings):
    picture = Image.fromarray(samples.photograph(height, width, seed=2, colour=True)).convert(mode)
    return take_apart([saved(picture, "JPEG", **settings)]).coefficients


SMALL = coefficients(40, 56, quality=90)


def test_the_specification_lists_the_generations():
    for row, listed in zip(ROWS, read_generations("jpeg.md", "JPEG"), strict=True):
        settings = vars(row.settings) | vars(row.adaptation) | row.code._asdict()
        settings |= {"number": row.number, "model": row.digest.hex()}
        assert listed == {name: value for name, value in settings.items() if name not in ("nested", "prompt_halves")}


@pytest.mark.parametrize(
    ("effort", "layered", "size", "settings"),
    [
        ("max", True, (180, 200), {"quality": 85, "subsampling": 2}),
        ("default", False, (90, 700), {"quality": 60, "subsampling": 1}),
        ("fast", False, (1024, 1024), {"mode": "L", "quality": 15}),
        ("fast", True, (5, 1100), {"mode": "CMYK", "quality": 40}),
    ],
)
def test_a_second_model_gives_the_same_llrs(effort, layered, size, settings):
    picture, row = coefficients(*size, **settings), generations.current(effort)[JpegLayout]
    layout, steps = owner.lay_out(picture, layered=layered), owner.steps_of(picture)
    model, passes = new_model(Plan(row, layout), roles.WORKERS), [one for each in layout.stages for one in each.passes]
    theirs = second.Model(
        {name: array.astype(int) for name, array in weights.load(row.weights).arrays.items()},
        SimpleNamespace(**read_generations("jpeg.md", "JPEG")[row.number]),
        [picture.component(index).astype(int) for index in range(len(steps))],
        *(np.array([list(each[field]) for each in layout.components]) for field in (2, 3)),
    )
    expected = [(steps, np.zeros((8, steps.size))), *theirs.llrs(steps.astype(int), 8)]
    for current, (values, llrs) in zip(passes, expected, strict=True):
        order, values = np.arange(current.size, dtype=np.uint32), values.astype(np.uint16).ravel()
        prediction = model.begin(current).predict(Part(order, order, 0))
        source = model.llrs(prediction, slice(0, current.size))
        ours = [source(plane, values & np.uint16(2**plane - 1)) for plane in range(current.planes)]
        np.testing.assert_array_equal(ours, np.reshape(llrs, (len(llrs), -1)), str(current))
        model.learn(prediction, values)


@pytest.mark.parametrize("offers", ["exact", "all"])
def test_any_coefficients_and_steps_come_back(offers):
    random = np.random.default_rng(0)
    rendering = SMALL.rendering.with_steps(random.choice([0, 1, 300, 65535], (3, 64)).tolist())
    picture = Coefficients.zeros(Frame(100, 110, 12, ((2, 1), (1, 1), (1, 1))), rendering)
    picture.blocks[:] = random.choice([-32768, -1, 0, 0, 0, 0, 0, 1, 32767], picture.blocks.shape)
    page, private = roles.encrypt_coefficients(picture, offers, "max")
    restored = roles.restore(roles.cut(page, offer="exact"), private).samples
    assert (restored.frame, restored.rendering) == (picture.frame, rendering)
    np.testing.assert_array_equal(restored.blocks, picture.blocks)


def test_the_relay_sees_nothing_of_the_quantisation_tables():
    coarser = replace(SMALL, rendering=SMALL.rendering.with_steps([[77] * 64, [78] * 64, [79] * 64]))
    (first, private), (other, same) = (roles.encrypt_coefficients(each, "none") for each in (SMALL, coarser))
    assert (first.parameters, roles.size(first), private) == (other.parameters, roles.size(other), same)


@pytest.mark.parametrize(("at", "byte"), [(1, 9), (2, 0), (5, 1), (10, 32), (11, 17), (11, 160)])
def test_malformed_parameters_are_refused(at, byte):
    page, private = roles.encrypt_coefficients(SMALL, "none")
    with pytest.raises(bp.DamagedError, match="JPEG parameters"):
        roles.restore(
            replace(page, parameters=page.parameters[:at] + bytes([byte]) + page.parameters[at + 1 :]), private
        )


@pytest.mark.parametrize("frame", [None, Frame(40, 56, 8, ((1, 1),) * 3), Frame(40, 55, 8, SMALL.frame.sampling)])
def test_a_description_that_does_not_fit_is_refused(frame):
    with pytest.raises(bp.DamagedError, match="description of a JPEG picture"):
        roles.restore(roles.encrypt_coefficients(SMALL, "none")[0], msgspec.msgpack.encode((frame, SMALL.rendering)))
