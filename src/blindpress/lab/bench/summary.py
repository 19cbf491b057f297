"""The tables that sum up the pictures of one kind."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blindpress.lab.bench.measure import Row
from blindpress.lab.bench.series import Series, curves_of, grouped, series_of

_ROLES = ("encrypt_seconds", "compress_seconds", "decrypt_seconds")
_BANDS_BPP = ((0.25, 2.0), (0.5, 2.0))


class Table(NamedTuple):
    """`lines` start with the heads of the columns, of which the first `text_columns` hold text."""

    title: str
    text_columns: int
    lines: list[list[str]]


def tables(rows: Sequence[Row]) -> list[Table]:
    """Return those tables that have anything to say."""
    series = series_of(rows)
    exact, lossy = [each for each in series if each.exact], [each for each in series if not each.exact]
    lossy = lossy if any(each.first.threads for each in lossy) else []
    found = [_exact(exact), _ratios(exact), _threads(exact), _lossy(lossy), _against_jpeg2000(lossy)]
    return [table for table in found if len(table.lines) > 1]


def cell(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def _exact(series: Sequence[Series]) -> Table:
    lines = [["", "threads", "images", "bytes", "bpp", "encrypt", "compress", "decrypt", "round trip"]]
    for each in series:
        sizes = [str(len(each.rows)), f"{each.total('bytes'):,}", f"{each.bpp:.4f}"]
        seconds = [cell(each.total(role) or None, ".3f") for role in (*_ROLES, "seconds")]
        lines.append([each.first.label, cell(each.first.threads, "d"), *sizes, *seconds])
    return Table("exact files, and seconds for all images", 1, lines)


def _pairs(series: Sequence[Series], others: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Pair each of `series` with each of `others`, on the pictures that both have."""
    for one in series:
        for other in others:
            if one.rows.keys() & other.rows.keys():
                yield one.shared_with(other), other.shared_with(one)


def _over(above: Series, below: Series, field: str) -> float | None:
    return above.total(field) / below.total(field) if above.total(field) and below.total(field) else None


def _ratios(series: Sequence[Series]) -> Table:
    lines = [["", "against", "threads", "images", "size", "worst size", "round trip time", "compress speed"]]
    blind, plain = [each for each in series if each.first.blind], [each for each in series if not each.first.blind]
    for ours, theirs in _pairs(blind, plain):
        if theirs.first.threads in (None, ours.first.threads):
            worst = max(row.bytes / theirs.rows[image].bytes for image, row in ours.rows.items())
            labels = [ours.first.label, theirs.first.label, cell(ours.first.threads, "d"), str(len(ours.rows))]
            sizes = [cell(_over(ours, theirs, "bytes"), ".3f"), f"{worst:.3f}"]
            times = [_over(ours, theirs, "seconds"), _over(theirs, ours, "compress_seconds")]
            lines.append([*labels, *sizes, *(cell(ratio, ".2f") for ratio in times)])
    return Table("as multiples of the unencrypted codec's", 2, lines)


def _threads(series: Sequence[Series]) -> Table:
    lines = [["", "threads", "against", "encrypt", "compress", "decrypt", "round trip"]]
    for name, runs in grouped((each for each in series if each.first.blind), lambda each: each.first.label).items():
        for few, many in _pairs(runs[:1], runs[1:]):
            gains = [cell(_over(few, many, role), ".2f") for role in (*_ROLES, "seconds")]
            lines.append([name, str(many.first.threads), str(few.first.threads), *gains])
    return Table("how many times as fast", 1, lines)


def _lossy(series: Sequence[Series]) -> Table:
    fields = {
        "bpp": ("bpp", ".4f"),
        "wrong pixels": ("error_rate", ".3%"),
        "PSNR, dB": ("psnr_db", ".2f"),
        "JPEG 2000 of that size": ("jpeg2000_psnr_db", ".2f"),
    }
    cuts = [each for curve in curves_of(series).values() for each in curve]
    fields = {head: how for head, how in fields.items() if any(each.mean(how[0]) is not None for each in cuts)}
    lines = [["", "images", *fields]]
    for each in cuts:
        lines.append(
            [each.first.label, str(len(each.rows)), *(cell(each.mean(f), style) for f, style in fields.values())]
        )
    return Table("lossy files, as means over the images", 1, lines)


def _against_jpeg2000(series: Sequence[Series]) -> Table:
    lines = [["", "bpp", "files", "mean", "worst"]]
    for method, curve in curves_of(series).items():
        for low, high in _BANDS_BPP:
            gains = [
                row.psnr_db - row.jpeg2000_psnr_db
                for each in curve
                for row in each.rows.values()
                if row.psnr_db and row.jpeg2000_psnr_db and low <= (row.asked_bpp or row.bpp) <= high
            ]
            if gains:
                figures = [f"{statistics.fmean(gains):+.2f}", f"{min(gains):+.2f}"]
                lines.append([method, f"{low:g} to {high:g}", str(len(gains)), *figures])
    return Table("dB above JPEG 2000 of the same size", 2, lines)
