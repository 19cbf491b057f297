"""Take files through encrypt, compress and decrypt, and check that each comes back whole and no larger than age's.

    python benchmarks/formats.py DATA/formats

A file that is said to be identical is compared byte for byte. Any other is compared with its source, both read without
blindpress: by Pillow for what a viewer shows, by libpng and libtiff for 16-bit samples, and by PDFium's rendering for
PDF. blindpress has the same decoders for JPEG, GIF, WebP, BMP and HEIC, so for those this checks all but the decoder.
"""

import argparse
import collections
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import pypdfium2
from PIL import Image, ImageOps, ImageSequence
from PIL.ExifTags import IFD

import blindpress as bp

View = dict[str, Any]

# Text, dates and camera settings. The other tags of a TIFF page say how it is coded.
DESCRIPTIVE_TAGS = {269, 270, 271, 272, 285, 297, 305, 306, 315, 316, 318, 319, 33432}
PNG_FIELDS = ("gamma", "chromaticity", "srgb", "aspect")


def view_pdf(path: Path) -> Iterator[View]:
    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            yield {
                "size": np.round(page.get_size(), 2).tolist(),
                "look": page.render(scale=2).to_numpy().copy(),
                "samples": [picture.get_bitmap().to_numpy().copy() for picture in page.get_objects()][-1],
                "properties": document.get_metadata_dict(),
            }


def view_image(path: Path) -> Iterator[View]:
    with Image.open(path) as image:
        for index, frame in enumerate(ImageSequence.Iterator(image)):
            frame.load()
            upright = ImageOps.exif_transpose(frame)
            view = view_metadata(frame) | {"mode": frame.mode.replace("16B", "16"), "samples": np.asarray(upright)}
            if not frame.mode.startswith("I"):
                view["look"] = np.asarray(upright.convert("RGBA"))
            if frame.mode == "P":
                view["palette"] = frame.getpalette()
            if image.format == "PNG" and not image.is_animated:
                view["deep"] = imagecodecs.png_decode(path.read_bytes()) if path.read_bytes()[24] == 16 else None
            elif image.format == "TIFF" and 16 in frame.tag_v2.get(258, ()):
                view["deep"] = imagecodecs.tiff_decode(path.read_bytes(), index)
            yield view


def view_metadata(frame: Any) -> View:
    tags, info = frame.getexif(), frame.info
    stated = frame.format != "JPEG" or info.get("jfif_unit") or {282, 296} <= set(tags)  # Else Pillow makes one up.
    dpi = [float(value) for value in info.get("dpi", ())]
    return {
        "dpi": np.round(dpi, 1).tolist() if stated and dpi and 1 < dpi[0] < 1e6 else None,
        "profile": info.get("icc_profile"),
        "tags": repr({code: tags[code] for code in sorted(DESCRIPTIVE_TAGS & set(tags))}),
        "exif": repr(sorted(item for item in tags.get_ifd(IFD.Exif).items() if item[0] != IFD.Interop)),
        "gps": repr(sorted(tags.get_ifd(IFD.GPSInfo).items())),
        "xmp": info.get("xmp"),
        "text": getattr(frame, "text", None) if frame.format == "PNG" else None,
        "timing": (info.get("duration"), info.get("loop")) if getattr(frame, "is_animated", False) else None,
    } | {name: info.get(name) for name in PNG_FIELDS}


def view(path: Path) -> list[View]:
    with path.open("rb") as file:
        return list(view_pdf(path) if file.read(5) == b"%PDF-" else view_image(path))


def differences(source: list[View], result: list[View]) -> set[str]:
    """Name whatever the source has that the result lacks, or has otherwise."""
    if len(source) != len(result):
        return {"page count"}

    def same(ours: Any, theirs: Any) -> bool:
        return np.array_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours is None or bool(ours == theirs)

    pairs = zip(source, result, strict=True)
    return {name for before, after in pairs for name, value in before.items() if not same(value, after.get(name))}


def check(source: Path, **options: Any) -> tuple[str, int]:
    """Return what became of a file, and the size of its compressed copy."""
    key = bp.Key.generate()
    small = bp.compress(bp.encrypt(source, key, **options))
    result = bp.decrypt(small, key, require="exact")
    if not options["images_only"] and len(small) > 1.0005 * source.stat().st_size + 1000:
        return "FAILED: larger than rule 3 allows", len(small)
    if result.fidelity == "identical":
        kind = "identical, from pages" if bp.info(small).pages else "identical, stored"
        return kind if bytes(result) == source.read_bytes() else "FAILED: other bytes", len(small)
    with tempfile.TemporaryDirectory() as folder:
        result.save(back := Path(folder, "back"))
        changed = differences(view(source), view(back))
    return f"FAILED: other {', '.join(sorted(changed))}" if changed else result.fidelity, len(small)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", type=Path, nargs="+", help="files or folders")
    parser.add_argument("--keep-bytes", action="store_true")
    parser.add_argument("--images-only", action="store_true")
    parser.add_argument("--effort", default="default")
    options = vars(parser.parse_args())
    pillow_heif.register_heif_opener()
    rows = collections.defaultdict(list)
    for path in sorted(each for root in options.pop("paths") for each in [root, *root.rglob("*")] if each.is_file()):
        outcome, size = check(path, **options)
        rows[outcome].append((path.stat().st_size, size))
        print(f"{path.stat().st_size:>12,} {size:>12,}  {outcome}: {path.name}", flush=True)
    for outcome, sizes in rows.items():
        before, after = map(sum, zip(*sizes, strict=True))
        print(f"{before:>12,} {after:>12,}  {outcome}: {len(sizes)} files, at {after / max(before, 1):.3f}")
    return int(not rows or any(outcome.startswith("FAILED") for outcome in rows))


if __name__ == "__main__":
    sys.exit(main())
