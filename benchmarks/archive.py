"""Time the commands on large and many files, beside age and a plain copy.

    python benchmarks/archive.py stored --gigabytes 4
    python benchmarks/archive.py stack --gigabytes 0.4 4
    python benchmarks/archive.py pdf --pages 200 2000
    python benchmarks/archive.py list --files 10000

Every command is a process of its own, on one thread. Its output is synced, and so is each peer's. The files are made
in the temporary folder, which needs room for three times their size.
"""

import argparse
import contextlib
import filecmp
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pikepdf
import tifffile
from PIL import Image

import blindpress as bp
from blindpress.lab import samples

COMMAND = f"{sys.executable} -m blindpress"
SIDE = 2048


def timed(label: str, line: str) -> None:
    """Run a command. It is started by a small process, since a child inherits the peak memory of its parent."""
    measure = "import os, sys; status = os.system(sys.argv[1]); import resource as r; u = r.getrusage(-1)"
    measure += "; print(status, u.ru_utime + u.ru_stime, u.ru_maxrss >> 10)"
    start = time.perf_counter()
    said = subprocess.run([sys.executable, "-S", "-c", measure, line], capture_output=True, text=True, check=True)
    status, processor, megabytes = said.stdout.split()[-3:]
    if int(status):
        sys.exit(said.stderr)
    print(
        f"{label:<28}{time.perf_counter() - start:8.1f} s{float(processor):8.1f} s of CPU{megabytes:>6} MB", flush=True
    )


def round_trip(label: str, flags: str = "") -> None:
    timed(f"{label}, encrypt", f"{COMMAND} encrypt source -k key -fo sealed --compress --threads 1 {flags}")
    timed(f"{label}, decrypt", f"{COMMAND} decrypt sealed -k key -fo back --threads 1")
    if not filecmp.cmp("source", "back", shallow=False):
        sys.exit("the file did not come back")
    print(f"{Path('source').stat().st_size:,} bytes became {Path('sealed').stat().st_size:,}")
    Path("back").unlink()


def stored(gigabytes: float, key: bp.Key) -> None:
    with Path("source").open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(round(1000 * gigabytes)))
    os.sync()
    round_trip(f"{gigabytes} GB")
    timed("rekey", f"{COMMAND} rekey sealed -k key -r {key.recipient} -o back")
    timed("cp", "rm back && cp --reflink=never sealed back && sync back")
    Path("back").unlink()
    Path("sealed").unlink()
    timed("age, encrypt", f"age -r {key.recipient} -o sealed source && sync sealed")
    timed("age, decrypt", "age -d -i key -o back sealed && sync back")


def stack(gigabytes: float, _: bp.Key) -> None:
    """A 32-bit stack of masks, as a segmentation gives: large, and quick to code."""
    mask = (samples.photograph(SIDE, SIDE) > 128).astype(np.int32)
    count = round(gigabytes * 1e9 / mask.nbytes)
    planes = (np.roll(mask, plane, axis=0) for plane in range(count))
    tifffile.imwrite("source", planes, shape=(count, SIDE, SIDE), dtype=np.int32, bigtiff=True, truncate=True)
    round_trip(f"{count} planes", "--effort fast")


def pdf(pages: int, _: bp.Key) -> None:
    """Small fax pages, all different, under a text layer."""
    sheet, name, document = samples.document(842, 595), pikepdf.Name, pikepdf.new()
    for number in range(pages):
        moved = Image.fromarray(np.roll(sheet, divmod(number, 50), axis=(0, 1)))
        moved.save(file := io.BytesIO(), "TIFF", compression="group4", strip_size=sheet.size)
        [start], [size] = (Image.open(file).tag_v2[code] for code in (273, 279))
        fields = {"Width": 595, "Height": 842, "BitsPerComponent": 1, "ColorSpace": name.DeviceGray}
        fields |= {"Filter": name.CCITTFaxDecode, "DecodeParms": {"/K": -1, "/Columns": 595, "/BlackIs1": True}}
        image = document.make_stream(file.getvalue()[start : start + size], Subtype=name.Image, **fields)
        page = document.add_blank_page(page_size=(595, 842))
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(I=image))
        page.Contents = document.make_stream(b"q 595 0 0 842 0 0 cm /I Do Q BT 3 Tr (page %d) Tj ET" % number)
    document.save("source")
    round_trip(f"{pages} pages", "--effort fast")


def listing(files: int, key: bp.Key) -> None:
    small = bp.encrypt(samples.document(2376, 1728), key, compress=True)
    Path("many").mkdir()
    for number in range(files):
        Path("many", f"{number}.blind").write_bytes(small)
    timed(f"list {files}", f"{COMMAND} list many >/dev/null")
    timed(f"list {files}, with a key", f"{COMMAND} list many -k key >/dev/null")


def main() -> None:
    jobs = {"stored": stored, "stack": stack, "pdf": pdf, "list": listing}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    sizes = parser.add_mutually_exclusive_group(required=True)
    sizes.add_argument("--gigabytes", dest="sizes", type=float, nargs="+")
    sizes.add_argument("--pages", "--files", dest="sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            (key := bp.Key.generate()).save("key")
            jobs[arguments.job](size, key)


if __name__ == "__main__":
    main()
