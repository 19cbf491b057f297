"""Charts and tables, in one look."""

import csv
import importlib
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blindpress.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curve = tuple[Sequence[float], Sequence[float]]
_MARKERS, _LINES = "osD^vP*Xh<>", ("-", "--", "-.")
_MOST_MARKERS = 12


def require_matplotlib() -> None:
    """Name the missing extra, if it is missing. Long work calls this first."""
    try:
        importlib.import_module("matplotlib.figure")
    except ImportError:
        raise MissingExtraError.of("drawing a chart", "plot") from None


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    """Return an empty figure that needs no display."""
    require_matplotlib()
    from matplotlib.figure import Figure

    return Figure(figsize=(width_inches, height_inches), dpi=110, layout="constrained")


def draw_curves(axes: "Axes", curves: Mapping[str, Curve], **settings: Any) -> None:
    """Draw labelled curves. `settings` go to ``Axes.set``: ``xlabel``, ``yscale``, ``title`` and so on."""
    from matplotlib.ticker import LogLocator

    # Markers are hollow and lines differ, so that curves that coincide can both be seen.
    for (label, (x, y)), marker, line in zip(curves.items(), cycle(_MARKERS), cycle(_LINES)):
        style: dict[str, Any] = (
            {"markersize": 8, "linestyle": "none"} if len(x) == 1 else {"markersize": 5, "linestyle": line}
        )
        every = max(len(x) // _MOST_MARKERS, 1)
        axes.plot(x, y, marker=marker, fillstyle="none", markeredgewidth=1.4, markevery=every, label=label, **style)
    axes.set(**settings)
    axes.grid(alpha=0.3)
    if axes.get_xscale() == "log":
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")


def save_chart(path: Path, curves: Mapping[str, Curve], **settings: Any) -> None:
    """Save one chart of `draw_curves`."""
    figure = new_figure(8.5, 4.2)
    axes = figure.add_subplot()
    draw_curves(axes, curves, **settings)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")  # Where it hides no point.
    figure.savefig(path)


def save_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Save rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def as_text(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows({column: as_text(value) for column, value in row.items()} for row in rows)
