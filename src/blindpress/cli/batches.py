"""A command run on a folder or a store: its flags, its report and its exit status."""

import argparse
import collections
import contextlib
import sys
from collections.abc import Generator

import msgspec

from blindpress.cli import console
from blindpress.cli.streams import PIPE, is_tree
from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.service.tasks import Job, Outcome

_LABELS = {"skipped": "already done", "ignored": "ignored", "salvaged": "salvaged", "failed": "failed"}


def add_batch_flags(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("for a folder or a store such as s3://bucket/scans")
    group.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    group.add_argument(
        "--exclude", action="append", metavar="PATTERN", help="ignore paths and names like this, such as '*.tmp'"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    return group


def wanted(arguments: argparse.Namespace, *, json_for_one: bool = False) -> bool:
    """Tell whether the input is a folder or a store, and refuse the flags of a batch if it is not."""
    many = is_tree(arguments.input)
    for flag in ("scheduler", "opaque_names", "exclude", "match", *["json"] * (not json_for_one)):
        if not many and getattr(arguments, flag, None):
            raise UsageError(f"--{flag.replace('_', '-')} needs a folder, and {quoted(arguments.input)} is not one")
    return many


def run(arguments: argparse.Namespace, job: Job) -> int:
    """Report each failure as it comes, then a summary."""
    from blindpress.service.batch import run_batch

    target, force = getattr(arguments, "output", None), getattr(arguments, "force", False)
    if target == PIPE:
        raise UsageError("the files of a folder cannot go to standard output", "pass -o FOLDER")
    settings = {"exclude": arguments.exclude or (), "threads": arguments.threads, "scheduler": arguments.scheduler}
    totals = report(run_batch(job, arguments.input, target, force=force, **settings), as_json=arguments.json)
    if totals["failed"] or not (totals["done"] or totals["skipped"] or totals["salvaged"]):
        return console.EXIT_FAILED
    return console.EXIT_SALVAGED if totals["salvaged"] else 0


def report(outcomes: Generator[Outcome, None, None], *, as_json: bool) -> collections.Counter[str]:
    """Print each failure as it comes, then a summary. Return how many outcomes had each status."""
    from tqdm import tqdm

    totals: collections.Counter[str] = collections.Counter()
    with contextlib.closing(outcomes):
        for outcome in tqdm(outcomes, unit=" files", disable=not sys.stderr.isatty(), leave=False):
            totals.update({outcome.status: 1, "read": outcome.input_bytes or 0, "written": outcome.output_bytes or 0})
            totals[outcome.fidelity or ""] += 1
            _report(outcome, as_json)
    sizes = f" ({totals['read']:,} bytes to {totals['written']:,})" if totals["written"] else ""
    others = [f"{totals[status]:,} {label}" for status, label in _LABELS.items() if totals[status]]
    fidelities = ", ".join(f"{totals[each]:,} {each}" for each in ("identical", "same content", "less") if totals[each])
    console.say(", ".join([f"{totals['done']:,} done{sizes}", *others]) + (fidelities and f"; {fidelities}"))
    return totals


def print_json(outcome: Outcome) -> None:
    console.print_json(
        {name: value for name, value in msgspec.structs.asdict(outcome).items() if value not in (None, ())}
    )


def _report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print_json(outcome)
    for notice in outcome.notices:
        console.say(f"{quoted(outcome.input)}: {notice}")
    if outcome.status == "failed":
        console.say(f"error: {quoted(outcome.input)}: {'; '.join(filter(None, (outcome.cause, outcome.hint)))}")
