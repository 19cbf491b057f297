"""Measure the sparse scheme beside JPEG of the same size, on whole files that are decoded.

    python benchmarks/sparse_codec.py DATA/test/set12 [--bpp 0.25 0.5 1 2] [--threads N]

JPEG has optimised Huffman tables and 4:2:0 chroma. Its PSNR is interpolated between the qualities around our size.
"""

import argparse
import bisect
import io
import time
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.images.quality import psnr_db


def jpeg_db(picture: np.ndarray, size: int) -> float:
    def saved(quality: int) -> io.BytesIO:
        file = io.BytesIO()
        Image.fromarray(picture).save(file, "JPEG", quality=quality, optimize=True)
        return file

    upper = bisect.bisect(range(101), size, lo=2, hi=100, key=lambda quality: saved(quality).tell())
    files = [saved(upper - 1), saved(upper)]
    sizes = [file.tell() for file in files]
    return float(np.interp(size, sizes, [psnr_db(picture, Image.open(file), 255) for file in files]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bpp", nargs="+", type=float, default=[0.25, 0.5, 1, 2])
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    key, threads = bp.Key.generate(), arguments.threads
    pictures = [np.asarray(Image.open(path)) for path in sorted(arguments.folder.glob("*.png"))]
    megapixels = sum(picture.shape[0] * picture.shape[1] for picture in pictures) / 1e6

    def timed(function, items, *given, **options):
        start = time.process_time()
        results = [function(item, *given, threads=threads, **options) for item in items]
        return results, (time.process_time() - start) / megapixels

    bp.compress(bp.encrypt(pictures[0], key, scheme="sparse", allow_leakage=True), sparsity=1)  # Loads the kernels.
    uploads, seconds = timed(bp.encrypt, pictures, key, scheme="sparse", allow_leakage=True)
    print(f"owner: {seconds:.2f} CPU s/Mpx")
    for bpp in arguments.bpp:
        files, relay = timed(bp.compress, uploads, bpp=bpp)
        results, receiver = timed(bp.decrypt, files, key)
        rates = [bp.info(file).bpp for file in files]
        ours = np.mean([psnr_db(picture, result, 255) for picture, result in zip(pictures, results, strict=True)])
        jpeg = np.mean([jpeg_db(picture, len(file)) for picture, file in zip(pictures, files, strict=True)])
        print(
            f"{bpp} bpp ({min(rates):.4f} to {max(rates):.4f}): {ours:.2f} dB, JPEG {jpeg:.2f} dB; "
            f"relay {relay:.2f}, receiver {receiver:.2f} CPU s/Mpx"
        )


if __name__ == "__main__":
    main()
