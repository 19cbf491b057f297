"""``blindpress audit``."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from blindpress import files
from blindpress.cli import console, sheets, streams
from blindpress.errors import UsageError, needing_extra
from blindpress.schemes.registry import DEFAULT_SCHEME, SCHEMES

if TYPE_CHECKING:
    from blindpress.lab.audit.findings import Finding

EXAMPLES = """\
  blindpress audit page.tif
  blindpress audit photo.png --scheme sparse -o sparse.png   # the default variant and the paper's
  blindpress audit photo.png --scheme all
  PYTHONPATH=. blindpress audit photo.png --method mine:Scrambled
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IMAGE", help="its first page is encrypted under a fresh key")
    parser.add_argument("--scheme", choices=[*SCHEMES, "all"], help=f"with its variants (default: {DEFAULT_SCHEME})")
    parser.add_argument(
        "--method", nargs="+", action="extend", default=[], metavar="MODULE:CLASS", help="your own, as bench takes it"
    )
    parser.add_argument(
        "--side", type=int, default=1024, metavar="N", help="audit the middle N x N pixels (default: %(default)s)"
    )
    sheets.add_sheet_flags(parser, "audit.png")
    streams.add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    with needing_extra("the audit", "papers"):
        from blindpress.images.reading import reader_for
        from blindpress.lab.audit.findings import MIN_SIDE, audit, prepare
        from blindpress.lab.pictures import read_pictures

    if arguments.side < MIN_SIDE:
        raise UsageError(f"--side is {arguments.side}", f"give {MIN_SIDE} or more")
    chosen = arguments.scheme or (None if arguments.method else DEFAULT_SCHEME)
    schemes, findings = [scheme for scheme in SCHEMES if chosen in (scheme, "all")], []
    with sheets.sheet(arguments) as rows:
        with files.naming(arguments.input):
            picture = prepare(next(read_pictures(arguments.input)), arguments.side)
            with arguments.input.open("rb") as file:
                jpeg = arguments.input if reader_for(file) == "jpeg" else None
        for finding in audit(picture, schemes, arguments.threads, arguments.method, jpeg):
            print(f"{finding.label}: {finding.verdict}", flush=True)
            findings.append(finding)
            rows.append(finding.strip)
        _print_tables(findings)


def _print_tables(findings: Sequence["Finding"]) -> None:
    methods = list(dict.fromkeys(method for finding in findings for method in finding.scores))
    level = findings[0].scores[methods[0]]
    print(
        f"\nPSNR of the relay's picture. A flat grey scores {level.flat_db:.2f} dB, and chance {level.chance_db:.2f}."
    )
    psnrs = [
        [each.label, *(f"{each.scores[method].psnr_db:.2f}" if method in each.scores else "-" for method in methods)]
        for each in findings
    ]
    console.print_table([["", *methods], *psnrs])
    print("\nWhat tells the right guess from a wrong one.")
    clues = [[each.label, *(", ".join(own) or "nothing" for own in each.clues.values())] for each in findings]
    console.print_table([["", *findings[0].clues], *clues], text_columns=3)
    for each in [each for each in findings if each.remark][:1]:
        print(f"\nIn a JPEG file, {each.remark}.")
    print("\nThese methods can show a leak. They cannot prove that there is none.", flush=True)
