"""``blindpress bench``."""

import argparse
import math
import shlex
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from blindpress import files
from blindpress.cli import console
from blindpress.errors import FileAccessError, ImageError, LimitError, UsageError
from blindpress.schemes.layered.options import Effort
from blindpress.schemes.registry import SCHEMES

if TYPE_CHECKING:
    from blindpress.lab.bench.measure import Row

EXAMPLES = """\
  blindpress bench scans                                           # the default scheme, beside G4, PNG and JPEG XL
  blindpress bench scans --effort fast default max --threads 1 2 --repeats 3 -o results
  blindpress bench photos --scheme layered sparse deepnc --offers all -o results
  PYTHONPATH=. blindpress bench photos --method mine:Method
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def several(flag: str, text: str, **settings: Any) -> None:
        parser.add_argument(flag, nargs="+", action="extend", default=[], help=text, **settings)

    parser.add_argument("inputs", nargs="+", type=Path, metavar="DIR", help="folders of images, or images")
    several("--scheme", "(default: layered)", choices=[*SCHEMES, "all"])
    several("--effort", "of layered (default: default)", choices=get_args(Effort))
    parser.add_argument("--offers", choices=["exact", "all"], default="exact", help="all also measures each lossy one")
    several("--bpp", "cut to these rates, in place of each lossy offer", type=float, metavar="RATE")
    several("--variance", "the channel's noise for deepnc (default: 0 0.001 0.01 0.1)", type=float, metavar="V")
    several("--method", "add a class with encrypt, compress and decrypt", metavar="MODULE:CLASS")
    parser.add_argument("--published", type=Path, metavar="FILE", help="a table of sizes that were measured elsewhere")
    several("--threads", "for schemes and codecs alike (default: 1)", type=int, metavar="N")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="take the best of N times (default: 1)")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, which other jobs disturb less")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="save CSV, JSON and charts in this folder")
    parser.add_argument("-f", "--force", action="store_true", help="replace earlier results in that folder")


def run(arguments: argparse.Namespace) -> None:
    from blindpress.lab.bench.images import find_files
    from blindpress.lab.bench.series import grouped
    from blindpress.lab.bench.summary import tables

    _check(arguments)
    found, skipped = find_files(arguments.inputs, arguments.output), list[str]()
    rows = list(_printed(_measure(arguments, found, skipped), width=max(map(len, found), default=0) + 3))
    if not rows:
        raise UsageError(f"{', '.join(map(files.quoted, arguments.inputs))} holds no image", "give a folder of images")
    for kind, own in grouped(rows, lambda row: row.kind).items():
        for table in tables(own):
            print(f"\n{'JPEG' if kind == 'jpeg' else kind.capitalize()} pictures: {table.title}")
            console.print_table(table.lines, table.text_columns)
    clock = "processor" if arguments.cpu_time else "wall"
    print(f"\nEvery file that has a time was decoded and compared. Times are warm, by the {clock} clock.", flush=True)
    if skipped:
        console.say(f"{len(skipped)} of {len(found)} files could not be read, and are left out")
    if arguments.published and all(row.threads for row in rows):
        console.say(f"{files.quoted(arguments.published)} lists none of these images")
    if arguments.output:
        _save(arguments, rows, [*found.values(), *filter(None, [arguments.published])])


def _check(arguments: argparse.Namespace) -> None:
    from blindpress.schemes.deepnc.channel import MAX_VARIANCE

    if min([arguments.repeats, *arguments.threads]) < 1:
        raise UsageError("--repeats or --threads is below 1", "give 1 or more")
    if not all(0 < rate < math.inf for rate in arguments.bpp):
        raise UsageError("a rate of --bpp is out of range", "give numbers above 0")
    if not all(0 <= variance <= MAX_VARIANCE for variance in arguments.variance):
        raise UsageError("a --variance is out of range", f"give numbers from 0 to {MAX_VARIANCE}")
    if arguments.cpu_time and max(arguments.threads, default=1) > 1:
        raise UsageError("processor time does not show what threads gain", "drop --cpu-time, or use one thread")
    output = arguments.output
    if output and output.exists() and not (output.is_dir() and (arguments.force or not any(output.iterdir()))):
        raise FileAccessError(f"{files.quoted(output)} is not an empty folder", "choose another, or pass --force")


def _measure(arguments: argparse.Namespace, found: dict[str, Path], skipped: list[str]) -> Iterator["Row"]:
    from blindpress.lab.bench import images, jpeg_files, measure, methods, published, selection, timing

    wanted = selection.Selection(
        schemes=list(SCHEMES if "all" in arguments.scheme else dict.fromkeys(arguments.scheme or ["layered"])),
        efforts=arguments.effort or ["default"],
        offers="all" if arguments.bpp else arguments.offers,
        rates_bpp=arguments.bpp,
        variances=arguments.variance or methods.NOISE_VARIANCES,
        outsiders=arguments.method,
    )
    counts = dict.fromkeys(arguments.threads or [1])
    chosen = [method for threads in counts for method in wanted.methods(threads)]
    for_files = [method for threads in counts for method in jpeg_files.methods(wanted.efforts, threads)]
    table = published.Published(arguments.published) if arguments.published else None
    stopwatch = timing.Stopwatch(arguments.repeats, timing.cpu_seconds if arguments.cpu_time else time.perf_counter)
    # Methods take turns on each picture, so that a slow spell of the machine falls on all alike.
    for name, picture, path in images.read_all(found, skipped):
        if "layered" in wanted.schemes and (source := path and jpeg_files.contents(path)):
            for method in for_files:
                yield from jpeg_files.measure(method, name, source, picture, stopwatch)
            if wanted == selection.Selection(["layered"], wanted.efforts, rates_bpp=[], outsiders=[]):
                continue  # Nothing else was asked for, and the pixels of a JPEG file are not what layered codes.
        for method in chosen:
            try:
                if method.accepts(picture):
                    yield from (trip.row for trip in measure.measure(method, name, picture, stopwatch))
            except (ImageError, LimitError) as error:
                console.say(f"{name}: {method.name} is left out: {error.cause}")
        yield from table.rows(name, picture) if table else []


def _printed(rows: Iterable["Row"], width: int) -> Iterator["Row"]:
    """Print each measurement as it is made, and pass it on."""
    from blindpress.lab.bench.summary import cell

    line = f"{{:{width}}} {{:32}} {{:>7}} {{:>11}} {{:>8}} {{:>8}} {{:>8}} {{:>8}}".format
    for index, row in enumerate(rows):
        if not index:
            print(line("image", "method", "threads", "bytes", "bpp", "encrypt", "compress", "decrypt"))
        if row.threads:
            times = [cell(each, ".4f") for each in (row.encrypt_seconds, row.compress_seconds, row.decrypt_seconds)]
            cells = [row.image, row.label, row.threads, f"{row.bytes:,}", f"{row.bpp:.4f}", *times]
            print(files.printable(line(*cells)), flush=True)
        yield row


def _save(arguments: argparse.Namespace, rows: Sequence["Row"], inputs: Sequence[Path]) -> None:
    from blindpress.lab.bench.outputs import write_results

    command = shlex.join(["blindpress", *sys.argv[1:]]).encode(errors="replace").decode()
    with tempfile.TemporaryDirectory() as drafts:
        write_results(Path(drafts), rows, command)
        with files.accessing("create", arguments.output):
            files.make_folder(arguments.output)
        for draft in sorted(Path(drafts).iterdir()):
            with files.create(arguments.output / draft.name, force=arguments.force, inputs=inputs) as file:
                file.write(draft.read_bytes())
    console.say(f"the results are in {files.quoted(arguments.output)}")
