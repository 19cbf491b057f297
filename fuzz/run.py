"""Fuzz the parsers with atheris.

    python fuzz/run.py FOLDER -max_total_time=1800     # any flags of libFuzzer
    python fuzz/run.py FOLDER FOLDER/crash-...         # repeat a finding
    python fuzz/run.py FOLDER --jpeg                   # JPEG streams and their recipes, in place of our files

FOLDER keeps the key, the corpus and the findings between runs.
"""

import logging
import os
import sys
import types
from pathlib import Path

import atheris
import harness
import jpeg

import blindpress as bp
from blindpress.schemes.registry import SCHEMES


def instrument():
    """Trace our Python code but for Numba's kernels, which cannot be compiled once they are traced."""
    for name, module in list(sys.modules.items()):
        if not name.startswith("blindpress."):
            continue
        members = [each for each in vars(module).values() if getattr(each, "__module__", None) == name]
        members += [method for each in members if isinstance(each, type) for method in vars(each).values()]
        for member in members:
            if isinstance(member, types.FunctionType) and member.__module__ == name:
                atheris.instrument_func(member)


def main():
    folder, flags = Path(sys.argv[1]), [flag for flag in sys.argv[2:] if flag != "--jpeg"]
    target = jpeg if "--jpeg" in sys.argv else harness
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    if not (folder / "key").exists():
        bp.Key.generate().save(folder / "key")
    # Without checks, a kernel would read past an array unnoticed. Checked kernels need a cache of their own.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(folder.resolve() / "kernels"))
    assert "numba" not in sys.modules
    key = bp.Key.load(folder / "key")
    logging.disable()
    for number, seed in enumerate(target.seeds(key, SCHEMES)):
        target.exercise(seed, key)  # Imports and compiles everything before it is traced.
        (corpus / f"seed-{number}").write_bytes(seed)
    instrument()
    inputs = [str(corpus)] if all(flag.startswith("-") for flag in flags) else []
    defaults = [f"-artifact_prefix={folder}/", "-timeout=30", "-rss_limit_mb=3000"]
    atheris.Setup([sys.argv[0], *defaults, *flags, *inputs], lambda raw: target.exercise(raw, key))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
