"""The charts of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from blindpress.lab import charts
from blindpress.lab.bench.series import Series, curves_of

Points = Mapping[str, Sequence[tuple[float, float]]]
"""Each method's points, from left to right."""

_SUBJECTS = {"document": "Documents", "grey": "Grey photographs", "colour": "Colour photographs", "jpeg": "JPEG files"}
_BPP, _PSNR = "bits a pixel", "PSNR, dB"


def draw(folder: Path, kind: str, series: Sequence[Series]) -> None:
    """Save each chart that has anything to show, for the pictures of one kind."""

    def chart(name: str, title: str, points: Points, **settings: Any) -> None:
        curves = {
            method.replace("$", r"\$"): ([x for x, _ in own], [y for _, y in own]) for method, own in points.items()
        }
        if curves:
            charts.save_chart(folder / f"{kind}-{name}.png", curves, title=f"{_SUBJECTS[kind]}: {title}", **settings)

    time_axis = {"xlabel": "round trip, seconds a megapixel", "xscale": "log"}
    chart("size-time", "exact size against time", _size_by_time(series), ylabel=_BPP, **time_axis)
    chart(
        "psnr-noise", "quality against noise", _psnr_by_noise(series), xlabel="noise, standard deviation", ylabel=_PSNR
    )
    lossy = [each for each in series if not each.exact and each.first.noise_variance is None]
    if not any(each.first.threads for each in lossy):  # Published sizes alone make no chart.
        return
    if kind == "document":
        errors = _means(series, "bpp", "error_rate")
        in_percent = {method: [(bpp, 100 * share) for bpp, share in own] for method, own in errors.items()}
        chart("error-bpp", "errors against size", in_percent, xlabel=_BPP, ylabel="wrong pixels, %")
    else:
        chart("psnr-bpp", "quality against size", _means(lossy, "bpp", "psnr_db"), xlabel=_BPP, ylabel=_PSNR)


def _size_by_time(series: Sequence[Series]) -> Points:
    timed = [each for each in series if each.exact and each.first.threads == series[0].first.threads]
    return {each.first.method: [(1e6 * each.total("seconds") / each.total("pixels"), each.bpp)] for each in timed}


def _psnr_by_noise(series: Sequence[Series]) -> Points:
    noisy = [each for each in series if each.first.noise_variance is not None]
    return {
        method: sorted((variance**0.5, psnr_db) for variance, psnr_db in own)
        for method, own in _means(noisy, "noise_variance", "psnr_db").items()
    }


def _means(series: Sequence[Series], x: str, y: str) -> Mapping[str, list[tuple[Any, Any]]]:
    """Return the means of two fields for each cut of each method."""
    known = [each for each in series if each.mean(y) is not None]
    return {
        method: [(each.mean(x), each.mean(y)) for each in _on_most_pictures(cuts)]
        for method, cuts in curves_of(known).items()
    }


def _on_most_pictures(cuts: Sequence[Series]) -> list[Series]:
    """Drop the cuts that only some pictures have, whose means would put kinks in a curve."""
    most = max(len(each.rows) for each in cuts)
    return [each for each in cuts if len(each.rows) == most]
