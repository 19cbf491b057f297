import io
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import COMMAND, flipped, run_command, run_python

import blindpress as bp
from blindpress.lab import samples
from blindpress.lab.reproduce.html import render
from blindpress.lab.reproduce.report import Comparison, Figure, Report


def test_the_four_commands_of_the_readme(desk, command, scan):
    for line in [
        "keygen -o new.key",
        "encrypt page.tif -k new.key -o page.blind",
        "compress page.blind -o less.blind",
        "decrypt less.blind -k new.key -o back.tif",
        "verify less.blind -k new.key --against page.tif --require exact",
    ]:
        assert command(line).status == 0
    with Image.open("back.tif") as back:
        np.testing.assert_array_equal(back, scan)
        assert back.info["dpi"] == (204, 98)


def test_outputs_have_default_names_beside_the_input(desk, command):
    Path("in").mkdir()
    Path("page.tif").rename("in/page.tif")
    assert "in/page.tif.blind" in command("encrypt in/page.tif -k my.key --offers none").err
    command("receipt in/page.tif.blind -k my.key")
    command("compress in/page.tif.blind --receipt in/page.tif.receipt")
    assert "already exists" in command("decrypt in/page.tif.small.blind -k my.key").err
    Path("in/page.tif.small.blind").rename("renamed.blind")
    command("decrypt renamed.blind -k my.key")
    command("decrypt renamed.blind -k my.key --format png")
    assert [Image.open(name).format for name in ("page.tif", "page.tif.png")] == ["TIFF", "PNG"]
    Path("out.d").mkdir()
    assert command("decrypt renamed.blind -k my.key -o out.d").err.startswith('blindpress: wrote "out.d/page.tif";')


def test_the_three_roles_form_a_pipeline(desk, scan):
    data = Path("page.tif").read_bytes()
    for line in ["encrypt - -k my.key", "compress - -o -", "decrypt - -k my.key"]:
        finished = run_command(*line.split(), input=data)
        assert finished.returncode == 0, finished.stderr
        data = finished.stdout
    np.testing.assert_array_equal(Image.open(io.BytesIO(data)), scan)


def test_binary_is_not_sent_to_a_terminal_unasked(desk, small):
    screen, terminal = pty.openpty()
    finished = subprocess.run([*COMMAND, "compress", "-"], input=small, stdout=terminal, stderr=subprocess.PIPE)
    os.close(screen)
    os.close(terminal)
    assert (finished.returncode, b"terminal" in finished.stderr) == (2, True)


def test_help_keygen_and_info_stay_light(desk):
    script = """
import contextlib, sys
from blindpress.cli.main import COMMANDS, main
for name in ["--version", "keygen", "encrypt", "compress", "decrypt", "receipt", "verify", "info"]:
    with contextlib.suppress(SystemExit):
        main([name, "--help"])
assert not {"numpy", "numba", "PIL", "cryptography", "fsspec"} & set(sys.modules)
assert main(["keygen"]) == 0 and "numpy" not in sys.modules
from numba.core import event
with event.install_recorder("numba:compiler_lock") as compiles:
    assert main(["info", "small.blind"]) == 0
assert not compiles.buffer
"""
    assert run_python(script).count("examples:") == 7


def test_keys_come_from_flags_files_and_the_environment(desk, command, key, monkeypatch):
    other = bp.Key.generate()
    Path("team.txt").write_text(f"# the archive\n{key.recipient}\n")
    assert command("encrypt page.tif -o page.blind -R team.txt -r", other.recipient).status == 0
    assert "no key was given" in command("verify page.blind").err
    for setting in ("my.key", other.export().decode()):
        monkeypatch.setenv("BLINDPRESS_KEY", setting)
        assert command("verify page.blind").out == '"page.blind" is exact and verified: identical to the original\n'
    assert command("keygen --public my.key").out == f"{key.recipient}\n"


def test_info_lists_offers_for_people_and_programs(desk, command, small):
    found = json.loads(command("info small.blind --json").out)
    assert (found["scheme"], found["bytes"], found["offers"][-1]["name"]) == ("layered", len(small), "exact")
    assert command("info small.blind -k my.key").out.splitlines()[-1].split()[:2] == ["exact", f"{len(small):,}"]


def test_only_the_key_holder_sees_the_quality_of_offers(desk, command, key):
    Path("photo.blind").write_bytes(bp.encrypt(samples.photograph(96, 96, seed=0), key, offers="all"))
    assert "psnr_db" not in command("info photo.blind --json").out
    assert " dB" in command("info photo.blind -k my.key").out


def test_an_error_names_the_file_the_cause_and_the_remedy(desk, command, small):
    Path("cut.blind").write_bytes(small[:-10])
    status, _, err = command("decrypt cut.blind -k my.key -o back.png")
    error, hint = err.splitlines()
    assert (status, Path("back.png").exists()) == (1, False)
    assert error.startswith('blindpress: error: "cut.blind": page 1 declares')
    assert hint.startswith("blindpress: hint: the file looks cut short")
    command("keygen -o other.key")
    assert "not encrypted to this key" in command("decrypt small.blind -k other.key -o back.png").err


def test_a_lossy_result_says_so_and_can_be_refused(desk, command):
    command("compress small.blind --offer half -o half.blind")
    assert command("decrypt half.blind -k my.key -o half.png --require exact").status == 1
    status, _, err = command("decrypt half.blind -k my.key -o half.png")
    assert (status, err) == (0, "blindpress: the result is lossy (half) and verified: less than the original\n")
    assert command("verify half.blind -k my.key --against page.tif").status == 1


def test_a_format_that_loses_pages_must_be_asked_for(desk, command, book, book_pages):
    Path("book.blind").write_bytes(book)
    assert "--allow-loss" in command("decrypt book.blind -k my.key -o one.bmp").err
    assert command("decrypt book.blind -k my.key -o one.bmp --allow-loss").status == 0
    assert command("decrypt book.blind -k my.key -o three.bmp --page 3").status == 0
    np.testing.assert_array_equal(Image.open("three.bmp"), book_pages[2])


def test_salvage_has_a_status_of_its_own(desk, command, book):
    Path("book.blind").write_bytes(book[: len(book) // 2])
    status, _, err = command("decrypt book.blind -k my.key -o rest.tif --salvage")
    assert (status, "page 3 is lost" in err, Path("rest.tif").exists()) == (3, True, True)
    Path("book.blind").write_bytes(flipped(book, 20))
    assert command("decrypt book.blind -k my.key -o none.tif --salvage").status == 1


def test_the_flags_of_a_scheme_are_generated_and_checked(desk, command):
    assert "[sparse] the most atoms" in " ".join(command("compress --help").out.split())
    status, _, err = command("compress small.blind --sparsity 3")
    assert (status, "belongs to sparse" in err) == (2, True)
    assert "--allow-leakage" in command("encrypt page.tif -k my.key --scheme sparse").err


@pytest.mark.parametrize("name", ["a page.tif", "café.tif", "two\nlines.tif", "\x1b[2Jred.tif", "-dash.tif"])
def test_odd_names_stay_text(desk, command, name):
    Path("page.tif").rename(name)
    assert command("encrypt -k my.key -o page.blind --", name).status == 0
    Path(name).unlink()
    err = command("decrypt page.blind -k my.key").err
    assert Path(name).exists()
    assert err.removesuffix("\n").isprintable()


def test_a_name_that_is_not_utf8_is_taken(desk, command):
    name = os.fsdecode(b"caf\xe9.tif")
    Path("page.tif").rename(name)
    assert command("encrypt -k my.key", name).status == 0
    assert command("verify -k my.key", f"{name}.blind").status == 0


def test_the_html_report_stands_alone_and_keeps_text_as_text(tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "a.png")
    (tmp_path / "a.csv").write_text("x\n1\n")
    markup = '"><script>'
    figure = Figure(markup, tmp_path / "a.png", tmp_path / "a.csv")
    page = render([Report(markup, markup, [figure], [Comparison(markup, markup, markup)], [markup])])
    assert 'src="data:image/png;base64,iVBOR' in page
    assert 'href="data:text/csv;base64,eAoxCg=="' in page
    assert "<script>" not in page


def test_reproduce_keeps_earlier_results(desk, command):
    assert "already holds files" in command("reproduce all -o .").err
    assert command("reproduce omp --data nowhere").status == 2


def test_a_repeated_flag_is_refused_and_a_usage_error_stays_text(desk, command):
    for line in ["compress small.blind -o a -o b", "encrypt page.tif -k my.key --effort fast --effort max"]:
        status, _, err = command(line)
        assert (status, "only once" in err) == (2, True)
    status, _, err = command("info small.blind", "\x1b[2Jextra")
    assert (status, "\x1b" in err) == (2, False)
