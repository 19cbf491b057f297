"""The base install runs the default scheme, and whatever needs more names its extra."""

import json

from support import run_python

OPTIONAL = "constriction distributed fastapi matplotlib onnxruntime pikepdf pillow_heif pydicom scipy threadpoolctl"
SCRIPT = f"""
import contextlib, io, json, sys
sys.modules.update(dict.fromkeys({OPTIONAL.split()}))
from blindpress.cli.main import main
for line in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main(line.split())
    print(json.dumps([status, errors.getvalue()]))
"""


def without_extras(*lines):
    return [json.loads(line) for line in run_python(SCRIPT, *lines).splitlines()]


def test_the_exact_schemes_need_no_extra(desk):
    lines = [
        "encrypt page.tif -k my.key -o a.blind",
        "compress a.blind -o b.blind",
        "decrypt b.blind -k my.key -o back.tif",
        "encrypt page.tif -k my.key --scheme mrf -o c.blind",
        "verify c.blind -k my.key",
        "bench page.tif --offers all",
    ]
    assert [status for status, _ in without_extras(*lines)] == [0] * len(lines)


def test_the_rest_name_their_extra(desk, command):
    assert command("encrypt page.tif -k my.key --scheme sparse --allow-leakage -o sparse.blind").status == 0
    lines = [
        "encrypt page.tif -k my.key --scheme sparse --allow-leakage -o a.blind",
        "encrypt page.tif -k my.key --scheme deepnc -o a.blind",
        "compress sparse.blind --bpp 1 -o a.blind",
        "decrypt sparse.blind -k my.key -o a.png",
        "audit page.tif",
        "reproduce omp",
    ]
    for status, errors in without_extras(*lines):
        assert status == 1
        assert 'pip install ".[papers]"' in errors
