"""The reproductions as one HTML page that needs no other file."""

import base64
import mimetypes
from collections.abc import Sequence
from html import escape
from pathlib import Path

from blindpress.lab.reproduce.report import COLUMNS, Figure, Report

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>blindpress: the papers, reproduced</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
section { margin-top: 3rem; border-top: 2px solid #222 }
h2 { margin-bottom: .2rem }
p, li { max-width: 52rem; margin: .5rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3rem 2rem .3rem 0; border-bottom: 1px solid #ddd }
figure { margin: 2rem 0 3rem }
figcaption { font-weight: 600; margin-bottom: .3rem }
figcaption a { font-weight: normal }
img { max-width: 100% }
cite { color: #555 }
</style>
<h1>The papers, reproduced</h1>
<p>blindpress compresses pictures after they are encrypted. This page repeats the experiments of the three papers that
it builds on, and sets our figures beside theirs. Charts are numbered as in the papers.</p>
"""


def render(reports: Sequence[Report]) -> str:
    """Return a page with each report's findings, table and figures. Pictures and their data are embedded."""
    links = "".join(f'<li><a href="#paper{n}">{escape(report.title)}</a></li>' for n, report in enumerate(reports))
    return f"{_HEAD}<ul>{links}</ul>\n{''.join(_section(n, report) for n, report in enumerate(reports))}</html>\n"


def _section(number: int, report: Report) -> str:
    findings = "".join(f"<li>{escape(finding)}</li>\n" for finding in report.findings)
    rows = _row("th", [column.capitalize() for column in COLUMNS])
    rows += "".join(_row("td", comparison.cells) for comparison in report.comparisons)
    return (
        f'<section id="paper{number}">\n<h2>{escape(report.title)}</h2>\n<cite>{escape(report.citation)}</cite>\n'
        f"<p>{escape(report.primer)}</p>\n<h3>Findings</h3>\n<ul>\n{findings}</ul>\n<h3>Beside the paper</h3>\n"
        f"<table>\n{rows}</table>\n"
        f"{''.join(map(_figure, report.figures))}</section>\n"
    )


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"


def _figure(figure: Figure) -> str:
    caption = escape(figure.caption)
    link = f' <a download="{escape(figure.data.name)}" href="{_embed(figure.data)}">CSV</a>' if figure.data else ""
    picture = f'<img src="{_embed(figure.picture)}" alt="{caption}">'
    return f"<figure><figcaption>{caption}{link}</figcaption>{picture}</figure>\n"


def _embed(path: Path) -> str:
    return f"data:{mimetypes.guess_type(path.name)[0] or ''};base64,{base64.b64encode(path.read_bytes()).decode()}"
