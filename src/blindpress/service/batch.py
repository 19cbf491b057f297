"""One job for every file of a folder or a store."""

import collections
import contextlib
import functools
import itertools
import logging
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence

import msgspec

from blindpress.arguments import check_types
from blindpress.errors import Error, FileAccessError, UsageError
from blindpress.files import PathLike, quoted
from blindpress.native.workers import thread_count
from blindpress.service import names
from blindpress.service.executors import on_cluster, on_processes
from blindpress.service.jobs import matches
from blindpress.service.stores import Folder, Item, Store, StoreError, is_url, open_store, plain_url
from blindpress.service.tasks import Job, Outcome, Task

_RETRY_SECONDS = (0.5, 2.0)
_MAX_GROUP, _GROUPS_OF_EACH_SIZE = 16, 32


def run_batch(
    job: Job,
    source: PathLike,
    target: PathLike | None = None,
    *,
    force: bool = False,
    exclude: Sequence[str] = (),
    threads: int | None = None,
    scheduler: str | None = None,
) -> Generator[Outcome, None, None]:
    """Do a job for every file below `source`, and yield each outcome as it comes. A failure stops nothing else.

    Parameters
    ----------
    source, target
        Folders or fsspec URLs. The tree is mirrored.
    force
        Replace outputs. Otherwise finished work is skipped.
    exclude
        Patterns of the shell's kind. An input is ignored if one fits its path, its name, or a folder that it lies in.
    threads
        Cores to use, by default all. Each gets a process, so a script must guard its top level with
        ``if __name__ == "__main__"``.
    scheduler
        The address of a Dask scheduler, whose workers then do the job, with `threads` (by default 1) for each file.
    """
    check_types(job=(job, Job), force=(force, bool), exclude=(exclude, Sequence), scheduler=(scheduler, str | None))
    if job.writes and target is None:
        raise UsageError("a folder needs a folder for its outputs", "pass -o FOLDER")
    inputs, outputs = open_store(source), None if target is None else open_store(target)
    cores = thread_count(threads)
    exclude = [exclude] if isinstance(exclude, str) else exclude

    def excluded(name: str) -> bool:
        return matches(name, exclude) or (
            not job.takes_everything and matches(name.removesuffix(names.SUFFIX), exclude)
        )

    items = _inputs(inputs, outputs, force, job.takes_everything)
    first = list(itertools.islice(items, cores))
    if not first:
        raise FileAccessError(f"{quoted(source)} holds no files")
    file_threads = (threads or 1) if scheduler else cores // len(first)
    ignored = collections.deque[Outcome]()

    def tasks() -> Iterator[Task]:
        for item in itertools.chain(first, items):
            if excluded(item.name) or not (job.takes_everything or item.problem or item.name.endswith(names.SUFFIX)):
                ignored.append(Outcome(item.name, "ignored"))
            else:
                yield Task(item, inputs, outputs, force, file_threads)

    groups = _groups(tasks())
    if scheduler:
        outcomes = _on_cluster(job, groups, scheduler)
    elif len(first) > 1:
        outcomes = _on_processes(job, groups, len(first))
    else:
        outcomes = (_attempt(job, task) for group in groups for task in group)
    for outcome in job.review(_without_shared_outputs(outcomes) if job.writes else outcomes, inputs, excluded):
        while ignored:
            yield ignored.popleft()
        yield outcome
    yield from ignored


def _inputs(source: Store, target: Store | None, force: bool, everything: bool) -> Iterator[Item]:
    """List the inputs, leaving out an output folder that lies among them, and refuse to write over any."""
    if target is None:
        return source.walk(everything=everything)
    target_root, source_root = (store.root.removesuffix("/") + "/" for store in (target, source))
    if target_root == source_root or (is_url(target_root) and plain_url(target_root) == plain_url(source_root)):
        raise UsageError("the outputs would go into the folder of the inputs", "name another folder with -o")
    if isinstance(target, Folder) and target.path.exists() and not target.path.is_dir():
        raise UsageError(f"{quoted(target.root)} is not a folder", "name a folder with -o")

    outputs_lie_inside, inputs_lie_inside = target_root.startswith(source_root), source_root.startswith(target_root)

    def listing() -> Iterator[Item]:
        for item in source.walk(everything=everything):
            if not (outputs_lie_inside and f"{source_root}{item.name}/".startswith(target_root)):
                yield item

    for item in listing() if force else ():
        location = source_root + item.name
        # Below the output folder, an input is safe unless some output's mirrored path leads back among the inputs.
        is_safe = inputs_lie_inside and not item.name.startswith(source_root.removeprefix(target_root))
        if target.holds(location) and not is_safe:
            raise UsageError(f"the input {quoted(location)} could be replaced", "name another folder with -o")
    return listing()


def _groups(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    """Send files one at a time at first, so that a few keep every worker busy, and later several to a message."""
    waiting = iter(tasks)
    for sent in itertools.count():
        group = list(itertools.islice(waiting, min(1 + sent // _GROUPS_OF_EACH_SIZE, _MAX_GROUP)))
        if not group:
            return
        yield group


def _on_processes(job: Job, groups: Iterator[list[Task]], count: int) -> Iterator[Outcome]:
    work = functools.partial(_work, job)
    interrupted: list[Task] = []
    for group, outcomes in on_processes(work, groups, count, window=2 * count):
        if isinstance(outcomes, BaseException):
            interrupted += group
        else:
            yield from outcomes
    # A death breaks the whole pool. Alone in its pool, a file that kills its worker harms no other.
    for [task], outcomes in on_processes(work, ([task] for task in interrupted), 1, window=1):
        yield _failure(task, _died(outcomes)) if isinstance(outcomes, BaseException) else outcomes[0]


def _on_cluster(job: Job, groups: Iterator[list[Task]], address: str) -> Iterator[Outcome]:
    for group, outcomes in on_cluster(functools.partial(_work, job), groups, address):
        if isinstance(outcomes, BaseException):
            yield from (_failure(task, _died(outcomes)) for task in group)
        else:
            yield from outcomes


def _died(error: BaseException) -> Error:
    return Error(
        f"its worker failed ({type(error).__name__}: {error})", "run again, with fewer --threads if memory ran out"
    )


def _work(job: Job, group: Sequence[Task]) -> list[Outcome]:
    logging.getLogger("blindpress").setLevel(logging.INFO)
    return [_attempt(job, task) for task in group]


def _attempt(job: Job, task: Task) -> Outcome:
    if task.item.problem:
        return _failure(task, FileAccessError(task.item.problem))
    try:
        with _notices() as notices:
            outcome = _with_retries(job, task)
    except Exception as error:  # Even a bug that one file sets off must not stop the rest.
        return _failure(task, error)
    return msgspec.structs.replace(outcome, notices=(*outcome.notices, *notices))


def _with_retries(job: Job, task: Task) -> Outcome:
    for pause in _RETRY_SECONDS:
        with contextlib.suppress(StoreError):
            return job.perform(task)
        time.sleep(pause)
    return job.perform(task)


def _failure(task: Task, error: Exception) -> Outcome:
    return Outcome.of_failure(task.item.name, error)


@contextlib.contextmanager
def _notices() -> Iterator[list[str]]:
    """Collect what this thread logs, to be reported with the file that it concerns."""
    collected: list[str] = []
    log, thread = logging.getLogger("blindpress"), threading.get_ident()

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            collected.append(record.getMessage())
        return record.thread != thread

    log.addFilter(collect)
    try:
        yield collected
    finally:
        log.removeFilter(collect)


def _without_shared_outputs(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Fail an input whose output is another's. Only names that come from inside files can clash."""
    claims: dict[str, str] = {}
    for outcome in outcomes:
        name, output = outcome.input, outcome.output
        if output and output != name and names.is_opaque(name) and (other := claims.setdefault(output, name)) != name:
            cause = f"it and {quoted(other)} both hold {quoted(output)}, and only one was written"
            outcome = Outcome(name, "failed", error="FileAccessError", cause=cause, hint="decrypt each by itself")
        yield outcome
