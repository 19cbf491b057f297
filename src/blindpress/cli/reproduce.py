"""``blindpress reproduce``."""

import argparse
import importlib
from pathlib import Path

from blindpress import files
from blindpress.cli import console, streams
from blindpress.errors import FileAccessError, UsageError, needing_extra

PAPERS = ["mrf", "omp", "deepnc"]

EXAMPLES = """\
  blindpress reproduce mrf                        # on stand-in pictures
  blindpress reproduce all --data DATA -o papers  # also writes papers/report.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paper", choices=[*PAPERS, "all"], help="all also writes one self-contained HTML report")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a folder with the papers' pictures (default: stand-ins)"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="a folder for the results (default: reproduce-PAPER)"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace earlier results in that folder")
    streams.add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from blindpress.lab import charts
    from blindpress.lab.reproduce.html import render
    from blindpress.lab.reproduce.report import COLUMNS

    if arguments.data and not arguments.data.is_dir():
        raise UsageError(f"{files.quoted(arguments.data)} is not a folder", "give the folder that holds the pictures")
    output: Path = arguments.output or Path(f"reproduce-{arguments.paper}")
    if not arguments.force and output.is_dir() and any(path.is_file() for path in output.rglob("*")):
        raise FileAccessError(f"{files.quoted(output)} already holds files", "choose another folder, or pass --force")
    folders = {paper: output / paper for paper in PAPERS} if arguments.paper == "all" else {arguments.paper: output}
    reports = []
    for paper, folder in folders.items():
        with files.accessing("create", folder):
            folder.mkdir(parents=True, exist_ok=True)
        with needing_extra("reproducing a paper", "papers"):
            module = importlib.import_module(f"blindpress.lab.reproduce.{paper}")
        report = module.run(arguments.data, folder, arguments.threads)
        reports.append(report)
        print(f"{report.title}\n{report.citation}\n")
        rows = [comparison.cells for comparison in report.comparisons]
        charts.save_table(folder / "comparison.csv", [dict(zip(COLUMNS, row, strict=True)) for row in rows])
        console.print_table([COLUMNS, *rows], text_columns=len(COLUMNS))
        print("", *(f"- {files.printable(finding)}" for finding in report.findings), "", sep="\n", flush=True)
    if arguments.paper == "all":
        with files.create(output / "report.html", force=arguments.force) as file:
            file.write(render(reports).encode(errors="backslashreplace"))
    console.say(f"the results are in {files.quoted(output)}")
