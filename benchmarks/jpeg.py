"""Measure what `blindpress bench` does not of JPEG files: the uncut file, the thumbnail, and a cut to half the size.

    python benchmarks/jpeg.py DATA/test/jpeg
    python benchmarks/jpeg.py DATA/test/jpeg --lossy

Times are the processor's, on one thread. The cut is compared with the decoded picture saved again by libjpeg, with
optimised tables and the better of the source's subsampling and 4:2:0, interpolated to the same size.
"""

import argparse
import bisect
import functools
import io
import time
from pathlib import Path

import numpy as np
from PIL import Image, JpegImagePlugin

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.lab.audit.stored import first_page
from blindpress.lab.pictures import saved
from blindpress.schemes.layered.blocks import Blocks
from blindpress.schemes.layered.plan import Plan

KEY = bp.Key.generate()


def decrypted(small: bytes) -> tuple[bp.Result, float]:
    start = time.process_time()
    return bp.decrypt(small, KEY, threads=1), time.process_time() - start


def exact(source: bytes, effort: str) -> dict[str, float]:
    sealed = bp.encrypt(source, KEY, effort=effort, threads=1)
    small, thumbnail = bp.compress(sealed), bp.compress(sealed, offer="eighth")
    (whole, seconds), (preview, preview_seconds) = decrypted(small), decrypted(thumbnail)
    assert bytes(whole) == source
    image = Image.open(io.BytesIO(source))
    image.draft(None, (image.width // 8, image.height // 8))
    errors, plan = abs(np.asarray(preview) - np.asarray(image, float)), Plan.of(page := first_page(small))
    cut = [each for each in plan.sections(page) if each.is_cut]
    return {
        "source": len(source),
        "uncut": len(sealed),
        "exact": len(small),
        "lengths": sum(len(Blocks(each.stage, plan.generation.code).read_lengths(each.coded).encoded) for each in cut),
        "eighth": len(thumbnail),
        "exact s": seconds,
        "eighth s": preview_seconds,
        "mean error": errors.mean(),
        "most error": errors.max(),
    }


def lossy(source: bytes, effort: str) -> dict[str, float]:
    sealed, image = bp.encrypt(source, KEY, effort=effort, offers="all", threads=1), Image.open(io.BytesIO(source))
    cut, truth = bp.compress(sealed, max_bytes=len(source) // 2), np.asarray(image)
    ours = psnr_db(truth, Image.open(io.BytesIO(bytes(decrypted(cut)[0]))), 255)
    theirs = max(saved_again(image, len(source) // 2, each) for each in {JpegImagePlugin.get_sampling(image), 2})
    return {
        "source": len(source),
        "exact": bp.info(sealed).offers[-1].bytes,
        "cut": len(cut),
        "dB": ours,
        "gain": ours - theirs,
    }


def saved_again(image: Image.Image, size: int, subsampling: int) -> float:
    bare = Image.fromarray(np.asarray(image))
    at = functools.cache(lambda quality: saved(bare, "JPEG", quality=quality, optimize=True, subsampling=subsampling))
    above = bisect.bisect(range(100), size, 2, key=lambda quality: len(at(quality)))
    pair = at(above - 1), at(above)
    qualities = [psnr_db(bare, Image.open(io.BytesIO(one)), 255) for one in pair]
    return float(np.interp(size, list(map(len, pair)), qualities))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path, nargs="+", help="JPEG files, or folders of them")
    parser.add_argument("--effort", default="default")
    parser.add_argument("--lossy", action="store_true")
    arguments = parser.parse_args()
    measure, rows = lossy if arguments.lossy else exact, {}
    warming = Image.fromarray(samples.photograph(512, 512, colour=True))
    measure(saved(warming, "JPEG", quality=95), arguments.effort)
    for path in (path for each in arguments.inputs for path in (sorted(each.iterdir()) if each.is_dir() else [each])):
        rows[path] = measure(path.read_bytes(), arguments.effort)
        print(path.name, *(f"{name} {round(value, 2):,}" for name, value in rows[path].items()), sep="; ", flush=True)
    print("means", *(f"{name} {np.mean([row[name] for row in rows.values()]):,.2f}" for name in rows[path]), sep="; ")


if __name__ == "__main__":
    main()
