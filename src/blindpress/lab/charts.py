"""Charts, contact sheets and tables, in one look."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from blindpress.errors import MissingExtraError

Curve = tuple[Sequence[float], Sequence[float]]
_MARKERS = "osD^vP*X"


def new_figure(width_inches: float, height_inches: float) -> Any:
    """Return an empty Matplotlib figure that needs no display."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise MissingExtraError.of("drawing a chart", "plot") from None
    return Figure(figsize=(width_inches, height_inches), dpi=110, layout="constrained")


def draw_curves(axes: Any, curves: Mapping[str, Curve], **settings: Any) -> None:
    """Draw labelled curves. `settings` go to ``Axes.set``: ``xlabel``, ``yscale``, ``title`` and so on."""
    for index, (label, (x, y)) in enumerate(curves.items()):
        axes.plot(x, y, marker=_MARKERS[index % len(_MARKERS)], markersize=4, label=label)
    axes.set(**settings)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def save_chart(path: Path, curves: Mapping[str, Curve], **settings: Any) -> None:
    """Save one chart of `draw_curves`."""
    figure = new_figure(7, 4.5)
    draw_curves(figure.subplots(), curves, **settings)
    figure.savefig(path)


def save_sheet(path: Path, pictures: Sequence[tuple[str, NDArray[Any]]], columns: int) -> None:
    """Save titled grey or RGB pictures, with values from 0 to 255, in a grid."""
    rows = math.ceil(len(pictures) / columns)
    figure = new_figure(2.8 * columns, 2.9 * rows)
    for index, (title, picture) in enumerate(pictures, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.imshow(picture.clip(0, 255).astype("uint8"), cmap="gray", vmin=0, vmax=255)
        axes.set_title(title, fontsize="small", parse_math=False)
        axes.set_axis_off()
    figure.savefig(path)


def save_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Save rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def as_text(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows({column: as_text(value) for column, value in row.items()} for row in rows)
