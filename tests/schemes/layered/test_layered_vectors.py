"""Stored files decode to the same samples everywhere.

Until a release fixes the format, ``python tests/schemes/layered/test_layered_vectors.py --remake`` stores new ones.
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import blindpress as bp
from blindpress.lab import samples

FOLDER = Path(__file__).with_name("vectors")
EFFORTS = "fast", "default", "max"


def digest(image):
    array = np.asarray(image)
    return hashlib.sha256(array.astype("<u2" if array.itemsize == 2 else np.uint8).tobytes()).hexdigest()


def stored():
    return json.loads((FOLDER / "samples.json").read_text())


def decode_all(threads):
    key = bp.Key.load(FOLDER / "test.key")
    return {path.name: digest(bp.decrypt(path, key, threads=threads)) for path in sorted(FOLDER.glob("*.blind"))}


def remake():
    page, colour = samples.document(403, 517), samples.photograph(101, 131, colour=True)
    deep = np.dstack([colour, colour[::-1, :, 0]])[:49, :67] * np.uint16(250)
    deep += np.random.default_rng(0).integers(0, 200, deep.shape, np.uint16)
    cases = {f"document-{effort}": (page, {"effort": effort}, {}) for effort in EFFORTS}
    cases |= {f"colour-{effort}": (colour, {"effort": effort}, {}) for effort in EFFORTS}
    cases |= {
        "document-draft": (page, {}, {"offer": "draft"}),
        "document-guessed": (page, {"offers": "none"}, {"bpp": 0.6}),
        "four-channels-16-bits": (deep, {}, {}),
        "wavelet-exact": (colour, {"offers": "all"}, {}),
        "wavelet-lossy": (colour, {"offers": "all"}, {"bpp": 2}),
        "wavelet-stop": (colour, {"offers": "all"}, {"offer": "q2"}),
    }
    key, digests = bp.Key.generate(), {}
    (FOLDER / "test.key").write_bytes(key.export())
    for name, (image, encrypting, compressing) in cases.items():
        small = bp.compress(bp.encrypt(image, key, **encrypting), **compressing)
        (FOLDER / f"{name}.blind").write_bytes(small)
        digests[f"{name}.blind"] = digest(bp.decrypt(small, key) if compressing else image)
    (FOLDER / "samples.json").write_text(json.dumps(digests, indent=1, sort_keys=True) + "\n")


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_with_any_number_of_threads(threads):
    assert decode_all(threads) == stored()


@pytest.mark.parametrize(
    "processor",
    [
        {"NUMBA_CPU_NAME": "generic", "OPENBLAS_CORETYPE": "Prescott"},
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi2"},
    ],
    ids=["generic", "avx2"],
)
def test_on_other_processors(processor, tmp_path):
    if "NUMBA_CPU_FEATURES" in processor and not np._core._multiarray_umath.__cpu_features__.get("AVX2"):
        pytest.skip("this processor cannot run AVX2")
    environment = os.environ | processor | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run([sys.executable, __file__], env=environment, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed) == stored()


if __name__ == "__main__":
    if "--remake" in sys.argv:
        remake()
    print(json.dumps(decode_all(2)))
