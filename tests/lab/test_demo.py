import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import run_python

from blindpress.lab import demo, samples
from blindpress.lab.bench.timing import Stopwatch


def test_the_demo_shows_noise_between_two_equal_pictures(scan):
    showing = demo.show("page", scan, 1, Stopwatch())
    original, seen, restored = (panel.picture for panel in showing.strip.panels)
    np.testing.assert_array_equal(restored, original)
    assert abs(np.mean((seen[..., 0] > 0) == scan) - 0.5) < 0.015
    assert showing.ours.bytes < scan.size / 8 < showing.sealed_bytes < showing.zipped_bytes
    assert [row.method for row in showing.rivals] == ["PNG", "G4"]


def test_without_an_image_it_shows_a_document_and_a_photograph_and_needs_no_extra(tmp_path):
    script = "import sys; sys.modules['matplotlib'] = None; from blindpress.cli.main import main; exit(main(['demo']))"
    printed = run_python(script, cwd=tmp_path)
    for label in ("ZIP of the ciphertext", "G4", "PNG", "JPEG-LS", "JPEG 2000", "JPEG XL"):
        assert re.search(rf"{label}.* \d+,\d\d\d ", printed)
    assert [path.name for path in tmp_path.iterdir()] == ["demo.png"]


def test_it_replaces_its_picture_only_when_forced_and_never_the_image(desk, command, scan):
    assert command("demo page.tif").status == 0
    first = Path("demo.png").read_bytes()
    refused = command("demo page.tif")
    assert (refused.status, refused.out, Path("demo.png").read_bytes()) == (1, "", first)
    assert "is an input" in command("demo demo.png --force").err
    assert command("demo page.tif --force").status == 0
    assert Path("demo.png").read_bytes() != first


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("size", [(1, 1), (37, 21)])
def test_any_image_will_do(desk, command, mode, size):
    image = Image.fromarray(samples.photograph(21, 37, colour=True)).resize(size).convert("L" if "I" in mode else mode)
    if "A" in mode:
        image.putalpha(100)
    image.convert(mode).save("image.tif")
    finished = command("demo image.tif")
    assert finished.status == 0, finished.err
    assert Image.open("demo.png").width > 1000


@pytest.mark.parametrize("line", ["my.key", "absent.png", "page.tif -o demo.jpg", "page.tif --threads 0"])
def test_bad_input_leaves_nothing(desk, command, line):
    before = set(desk.iterdir())
    finished = command(f"demo {line}")
    assert finished.status in (1, 2)
    assert "error:" in finished.err
    assert set(desk.iterdir()) == before
