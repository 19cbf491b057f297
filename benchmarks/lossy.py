"""Measure the lossy offers of the layered scheme beside JPEG 2000 and JPEG, on whole files that are decoded.

    python benchmarks/lossy.py DATA/test/set12 [--bpp 0.25 0.5 1 2] [--effort default] [--threads 1]

Each rival is given the bytes that our file took ("same size"), and JPEG 2000 also the whole budget. JPEG 2000 is
OpenJPEG's 9/7 wavelet as a bare codestream; JPEG has optimised Huffman tables and 4:2:0 chroma. Neither is encrypted.
"""

import argparse
import io
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from sparse_codec import jpeg_db

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.receiver.recipes import qualities


def jpeg2000_db(picture: np.ndarray, size: float) -> float:
    """OpenJPEG misses a size by a little, so its PSNR is interpolated between two files around it."""
    points = []
    for aim in 0.98 * size, 1.02 * size:
        file, settings = io.BytesIO(), {"irreversible": True, "no_jp2": True, "mct": int(picture.ndim == 3)}
        Image.fromarray(picture).save(file, "JPEG2000", quality_layers=[picture.size / aim], **settings)
        points.append((file.tell(), psnr_db(picture, Image.open(file), 255)))
    return float(np.interp(size, *zip(*points, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bpp", nargs="+", type=float, default=[0.25, 0.5, 1, 2])
    parser.add_argument("--effort", default="default")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    key, totals, rows, misses = bp.Key.generate(), Counter(), [], []
    pictures = [np.asarray(Image.open(path)) for path in sorted(arguments.folder.glob("*.png"))]

    def round_trip(picture: np.ndarray, offers: str) -> bytes:
        start = time.process_time()
        sealed = bp.encrypt(picture, key, offers=offers, effort=arguments.effort, threads=arguments.threads)
        exact = bp.compress(sealed, threads=arguments.threads)
        assert np.array_equal(bp.decrypt(exact, key, threads=arguments.threads), picture)
        totals.update({(offers, "s"): time.process_time() - start, (offers, "uncut"): len(sealed), offers: len(exact)})
        return sealed

    for offers in "exact", "all":
        round_trip(pictures[0][:128, :128], offers)  # Loads the kernels.
    totals.clear()
    for picture in pictures:
        round_trip(picture, "exact")
        sealed, pixels = round_trip(picture, "all"), picture.shape[0] * picture.shape[1]
        recorded = qualities(sealed, key)
        for bpp in arguments.bpp:
            file, budget = bp.compress(sealed, bpp=bpp), bpp * pixels / 8
            result = bp.decrypt(file, key, threads=arguments.threads)
            ours = psnr_db(picture, result, 255)
            misses.append(abs(recorded.get(result.offer, ours) - ours))
            rivals = jpeg2000_db(picture, len(file)), jpeg2000_db(picture, budget), jpeg_db(picture, len(file))
            rows.append((100 * len(file) / budget, ours, *rivals))

    means = np.reshape(rows, (len(pictures), len(arguments.bpp), -1)).mean(axis=0)
    print("| Budget, bpp | Used, % | blindpress | JPEG 2000, same size | JPEG 2000, whole budget | JPEG, same size |")
    for label, (used, *decibels) in [*zip(arguments.bpp, means, strict=True), ("mean", means.mean(axis=0))]:
        print(f"| {label} | {used:.1f} |", *(f"{each:.2f} |" for each in decibels))
    print(f"recorded PSNR: {np.mean(misses):.2f} dB off on average, {max(misses):.2f} at most")
    raw, megapixels = sum(picture.size for picture in pictures), sum(np.prod(p.shape[:2]) for p in pictures) / 1e6
    for offers in "exact", "all":
        print(
            f"--offers {offers}: exact {totals[offers]:,} bytes, uncut {totals[offers, 'uncut'] / raw:.2f} x raw, "
            f"exact round trip {totals[offers, 's'] / megapixels:.2f} CPU s/Mpx"
        )


if __name__ == "__main__":
    main()
