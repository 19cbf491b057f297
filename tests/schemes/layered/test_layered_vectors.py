"""Stored files decode to the same samples everywhere. Once a release has written them, they are never remade."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import blindpress as bp
from blindpress.native import target
from blindpress.schemes.layered import traversal

FOLDER = Path(__file__).with_name("vectors")


def digest(image):
    if image.info.format == "jpeg":  # Its pixels are a library's work, and its bytes ours.
        return hashlib.sha256(bytes(image)).hexdigest()
    array = np.asarray(image)
    return hashlib.sha256(array.astype("<u2" if array.itemsize == 2 else np.uint8).tobytes()).hexdigest()


def stored():
    return json.loads((FOLDER / "samples.json").read_text())


def decode_all(threads):
    key = bp.Key.load(FOLDER / "test.key")
    return {
        path.name: digest(bp.decrypt(path, key, threads=threads, smooth=False))
        for path in sorted(FOLDER.glob("*.blind"))
    }


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_with_any_number_of_threads(threads):
    assert decode_all(threads) == stored()


def test_when_every_pass_counts_as_large(monkeypatch):
    monkeypatch.setattr(traversal, "_LARGE_PASS", 0)
    assert decode_all(2) == stored()


@pytest.mark.parametrize(
    "processor",
    [
        {"NUMBA_CPU_NAME": "generic", "OPENBLAS_CORETYPE": "Prescott"},
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi2"},
    ],
    ids=["generic", "avx2"],
)
def test_on_other_processors(processor):
    if "NUMBA_CPU_FEATURES" in processor and not target.AVX512:
        pytest.skip("this processor either runs the AVX2 kernels in every other test, or cannot run them")
    environment = os.environ | processor
    printed = subprocess.run([sys.executable, __file__], env=environment, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed) == stored()


if __name__ == "__main__":
    print(json.dumps(decode_all(2)))
