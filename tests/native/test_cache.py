"""A cached kernel lasts as long as all that it was compiled from, and no fault of the cache fails a call."""

import shutil
from pathlib import Path

import pytest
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
import logging, sys
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(levelname)s")
from blindpress.native.trial_kernel import answer
print(answer(), "cached" if answer.stats.cache_hits else "compiled")
"""
COMPILED, CACHED, NOT_KEPT = ["INFO", "1", "compiled"], ["1", "cached"], ["WARNING", "1", "compiled"]


@pytest.fixture
def native(tmp_path):
    """The folder ``native`` of a copy of the package, with a trial kernel."""
    package = tmp_path / "blindpress"
    shutil.copytree(Path(bp.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.onnx", "*.npz"))
    for name, source in {"kernel": KERNEL, "helper": HELPER, "constant": "VALUE = 1"}.items():
        (package / "native" / f"trial_{name}.py").write_text(source)
    return package / "native"


def run(native, before="", **environment):
    usual = {"PYTHONPATH": str(native.parents[1]), "HOME": "/dev/null", "PYTHONDONTWRITEBYTECODE": "1"}
    return run_python(before + SCRIPT, env=usual | environment).split()


def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(native):
    assert run(native) == COMPILED
    (native / "trial_unrelated.py").write_text("VALUE = 5")
    assert run(native) == CACHED
    (native / "trial_constant.py").write_text("VALUE = 2")
    assert run(native) == ["INFO", "2", "compiled"]
    assert len(list(native.rglob("*.nbc"))) == 1


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:2000] + bytes(100) + data[2100:]])
def test_a_damaged_kernel_is_replaced(native, damage):
    run(native)
    (file,) = native.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(native), run(native)] == [COMPILED, CACHED]


def test_a_full_cache_is_reported_and_left_without_fragments(native):
    assert run(native, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))") == ["INFO", *NOT_KEPT]
    assert not list(native.rglob("*.nbc"))


def test_an_install_that_cannot_be_written_uses_the_home_or_says_that_it_cannot(native, tmp_path):
    (native / "__pycache__").touch()  # Permissions would not stop root.
    assert run(native) == NOT_KEPT
    assert [run(native, HOME=str(tmp_path)), run(native, HOME=str(tmp_path))] == [COMPILED, CACHED]
