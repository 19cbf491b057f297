"""The files of a run: a CSV of every row, a JSON file for each method and kind of picture, and charts."""

import logging
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from blindpress.errors import MissingExtraError
from blindpress.lab import charts
from blindpress.lab.bench import plots
from blindpress.lab.bench.measure import Row
from blindpress.lab.bench.series import Series, grouped, series_of
from blindpress.native.workers import usable_cores

# CompressAI's names where it has one, for the fields of a row.
_RESULTS = {
    "bpp": "bpp",
    "psnr-rgb": "psnr_db",
    "error_rate": "error_rate",
    "noise_variance": "noise_variance",
    "encrypt_time": "encrypt_seconds",
    "encoding_time": "compress_seconds",
    "decoding_time": "decrypt_seconds",
}


def write_results(folder: Path, rows: Sequence[Row], command: str) -> None:
    """Fill an empty folder. Without Matplotlib there are no charts, and a notice says so."""
    charts.save_table(folder / "results.csv", [msgspec.structs.asdict(row) | {"bpp": row.bpp} for row in rows])
    kinds = {kind: series_of(own) for kind, own in grouped(rows, lambda row: row.kind).items()}
    run = {"command": command, "version": version("blindpress"), "machine": _machine()}
    for kind, series in kinds.items():
        for method, cuts in grouped(series, lambda each: each.first.method).items():
            stem = f"{kind}-{'-'.join(re.findall('[a-z0-9]+', method.lower()))[:80]}"
            taken = len(list(folder.glob(f"{stem}.*")))
            path = folder / (f"{stem}.{taken + 1}.json" if taken else f"{stem}.json")
            path.write_bytes(msgspec.json.format(msgspec.json.encode(_result(cuts) | run)) + b"\n")
    try:
        for kind, series in kinds.items():
            plots.draw(folder, kind, series)
    except MissingExtraError as error:
        logging.getLogger("blindpress").warning(f"there are no charts: {error}")


def _result(cuts: Sequence[Series]) -> dict[str, Any]:
    """Describe a method as CompressAI does: parallel lists of means over the pictures. Infinity becomes null."""
    first = cuts[0].first
    means = {name: [each.mean(field) for each in cuts] for name, field in _RESULTS.items()}
    return {
        "name": first.method,
        "description": f"whole files of {first.kind} pictures, "
        + ("decoded and compared" if first.threads else "measured elsewhere"),
        "results": {
            "cut": [each.first.cut for each in cuts],
            "threads": [each.first.threads for each in cuts],
            "images": [len(each.rows) for each in cuts],
            **{name: values for name, values in means.items() if set(values) != {None}},
        },
    }


def _machine() -> dict[str, object]:
    from llvmlite.binding import get_host_cpu_name

    return {
        "processor": get_host_cpu_name(),
        "cores": usable_cores(),
        "system": platform.platform(),
        "python": platform.python_version(),
        **{library: version(library) for library in ("numba", "numpy", "pillow", "imagecodecs")},
    }
