"""Sizes that were measured elsewhere, for codecs that cannot be run here."""

import csv
import math
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

from blindpress.errors import FormatError
from blindpress.files import accessing, quoted
from blindpress.lab.bench.measure import Row
from blindpress.lab.bench.methods import EXACT
from blindpress.lab.pictures import Picture, kind_of

LABEL = " (published)"
_Count = Annotated[int, msgspec.Meta(ge=1)]


class _Line(msgspec.Struct):
    set: str
    image: str
    codec: str
    pixels: _Count
    bytes: _Count
    mean_psnr_db: float | None = None


class Published:
    """A tab-separated table with the columns of `_Line`. A line with a PSNR is lossy; its codec may end in ``@CUT``."""

    def __init__(self, path: Path) -> None:
        self._lines: dict[tuple[str, int], dict[str, list[_Line]]] = defaultdict(lambda: defaultdict(list))
        with accessing("read", path), path.open(encoding="utf-8-sig", newline="") as file:
            table = csv.DictReader(file, delimiter="\t")
            try:
                for cells in table:
                    given = {column: cell for column, cell in cells.items() if column and cell}
                    line = msgspec.convert(given, _Line, strict=False)
                    self._lines[line.image, line.pixels][line.set].append(line)
            except (msgspec.ValidationError, csv.Error, UnicodeDecodeError) as error:
                raise FormatError(
                    f"{quoted(path)}, line {max(table.line_num, 1)}: {error}",
                    "give tab-separated UTF-8 with the columns set, image, codec, pixels and bytes",
                ) from None

    def rows(self, name: str, picture: Picture) -> list[Row]:
        """Find a picture by its file name and pixel count, and by its folder's name if several sets have it."""
        path, pixels = PurePosixPath(name), math.prod(picture.shape[:2])
        sets = self._lines.get((path.name, pixels), {})
        return [
            Row(
                image=name,
                kind=kind_of(picture),
                pixels=pixels,
                method=line.codec.partition("@")[0] + LABEL,
                cut=EXACT if line.mean_psnr_db is None else line.codec.partition("@")[2] or "lossy",
                bytes=line.bytes,
                exact=line.mean_psnr_db is None,
                psnr_db=line.mean_psnr_db,
            )
            for line in (next(iter(sets.values())) if len(sets) == 1 else sets.get(path.parent.name, []))
        ]
