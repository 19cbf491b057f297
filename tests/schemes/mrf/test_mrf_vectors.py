"""Stored pages that every release must write and read bit for bit, on every processor.

Running this file prints the vectors as the code now makes them. Once released, vectors.json never changes.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from blindpress.container.page import Geometry, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Options
from blindpress.schemes.mrf import decoder, layout, model, owner, receiver, relay, sections
from blindpress.schemes.mrf.options import Compress, Encrypt

SECRETS = PageSecrets(bytes(range(32)))
STORED = Path(__file__).with_name("vectors.json")
shortest = functools.partial(Encrypt, lengths="shortest")
CASES = {
    "paper, exact": (61, 70, shortest()),
    "paper, uniform": (61, 70, shortest(rd=0.7, sampler="uniform", prior=0.4)),
    "paper, random": (61, 70, shortest(rd=0.55, sampler="random", seed=2**32 - 1)),
    "paper, block": (61, 70, shortest(rd=0.8, sampler="block", seed=5)),
    "tuned, pixel": (61, 70, shortest(rd=0.2, preset="tuned")),
    "tuned, levels": (261, 283, shortest(rd=0.9, preset="tuned")),
}


def rings(height, width):
    y, x = np.ogrid[:height, :width]
    return (((x - 20) ** 2 + 2 * (y - 25) ** 2) % 9973 < 70 * (x + y) % 6000 // 16 + 3000).astype(np.uint8)


def digest(array):
    return hashlib.sha256(np.ascontiguousarray(array, "<i2")).hexdigest()[:32]


def make(height, width, options, threads=1):
    pixels, geometry, trace = rings(height, width), Geometry(height, width, 1, 1), []
    with Workers(threads) as workers:
        sealed = owner.encrypt(Raster(pixels[..., None], 1), SECRETS, "exact", options, workers)
        whole = StoredPage(geometry, sealed.model, sealed.parameters, sealed.sections)
        cut = relay.cut(whole, Cut(), Compress(rd=options.rd), workers)
        page = StoredPage(geometry, sealed.model, sealed.parameters, cut)
        restored = receiver.restore(page, sealed.private, SECRETS, Options(), workers)
    parameters, header = sections.read_page(page)
    plan = header.entry.plan
    levels = layout.levels_of(parameters, layout.kept_pixels(parameters, pixels.shape, plan.share))
    received = layout.encode(levels, plan.lengths, pixels)
    decoder.decode(
        levels,
        model.model_of(parameters, page.model),
        plan.lengths,
        received,
        lambda grid: trace.append(grid.flatten()),
    )
    return {
        "model": sealed.model.hex(),
        "parameters": sealed.parameters.hex(),
        "private": sealed.private.hex(),
        "sections": [section.hex() for section in cut],
        "beliefs": digest(np.concatenate(trace)),
        "pixels": digest(restored.samples),
    }


@pytest.mark.parametrize("name", CASES)
def test_a_stored_page_decodes_to_the_same_pixels(name):
    (height, width, _), vector = CASES[name], json.loads(STORED.read_text())[name]
    model_name, parameters, private = (bytes.fromhex(vector[field]) for field in ("model", "parameters", "private"))
    page = StoredPage(Geometry(height, width, 1, 1), model_name, parameters, [*map(bytes.fromhex, vector["sections"])])
    samples = receiver.restore(page, private, SECRETS, Options(), Workers(1)).samples
    assert digest(samples) == vector["pixels"]
    assert np.mean(samples[..., 0] != rings(height, width)) < 0.05


def test_every_message_and_bit_is_the_same_with_more_threads():
    assert {name: make(*case, threads=3) for name, case in CASES.items()} == json.loads(STORED.read_text())


def test_every_message_and_bit_is_the_same_on_a_processor_without_wide_vectors(tmp_path):
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run([sys.executable, __file__], env=plain, capture_output=True, check=True).stdout
    assert json.loads(printed) == json.loads(STORED.read_text())


if __name__ == "__main__":
    print(json.dumps({name: make(*case) for name, case in CASES.items()}, indent=1))
