"""A cached kernel lasts as long as all that it was compiled from."""

import shutil
from pathlib import Path

from support import run_python

import blindpress as bp

HELPER = """
from blindpress.native.jit import inline
from blindpress.native import (
    trial_constant,
)

@inline
def helper():
    return trial_constant.VALUE
"""
KERNEL = """
from blindpress.native.jit import kernel
from blindpress.native.trial_helper import helper

@kernel
def answer():
    return helper()
"""
SCRIPT = """
from numba.core import config
from blindpress.native.trial_kernel import answer
assert not config.CACHE_LOCATOR_CLASSES
print(answer(), "cached" if answer.stats.cache_hits else "compiled")
"""


def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(tmp_path):
    package = tmp_path / "blindpress"
    shutil.copytree(Path(bp.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.onnx"))

    def run_after_writing(**sources):
        for name, source in sources.items():
            (package / "native" / f"trial_{name}.py").write_text(source)
        return run_python(SCRIPT, env={"PYTHONPATH": str(tmp_path)}).split()

    assert run_after_writing(kernel=KERNEL, helper=HELPER, constant="VALUE = 1") == ["1", "compiled"]
    assert run_after_writing(unrelated="VALUE = 5") == ["1", "cached"]
    assert run_after_writing(constant="VALUE = 22") == ["22", "compiled"]
