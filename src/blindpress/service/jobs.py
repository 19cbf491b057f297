"""What a batch does to one file. Recipes are reached through the lazy package, so a keyless job loads no keys."""

import abc
import collections
import io
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Literal

import msgspec

import blindpress as bp
from blindpress.container.reader import Container
from blindpress.container.receipts import read_receipt
from blindpress.errors import FileAccessError, FormatError, OfferError
from blindpress.files import already_exists, quoted, scratch_file
from blindpress.service import names
from blindpress.service.stores import Folder, Item, Store, same_bytes

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key

_REMOTE_CLOCK_SECONDS = 2  # Stores keep whole seconds, by a clock of their own.


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of one input.

    Attributes
    ----------
    input, output
        Names below the two roots.
    status
        ``skipped`` means that an earlier run did the work, and ``ignored`` that the name does not end in ``.blind``.
    exact, verified
        The verdict of a decryption or a verification.
    error, cause, hint
        For a failure, the name of the exception's class, and its message.
    """

    input: str
    status: Literal["done", "skipped", "ignored", "salvaged", "failed"]
    output: str | None = None
    input_bytes: int | None = None
    output_bytes: int | None = None
    exact: bool | None = None
    verified: bool | None = None
    notices: Sequence[str] = ()
    error: str | None = None
    cause: str | None = None
    hint: str | None = None


@dataclass(frozen=True)
class Task:
    """One input, where its output goes, and the threads that it may use."""

    item: Item
    source: Store
    target: Store | None
    force: bool
    threads: int

    @property
    def stem(self) -> str:
        return self.item.name.removesuffix(names.SUFFIX)

    @property
    def outputs(self) -> Store:
        assert self.target is not None
        return self.target

    def finished(self, name: str, *, check: Callable[[BinaryIO], object] | None = None) -> bool:
        """Tell whether an earlier run wrote this output. One older than its input, or failing `check`, is an error."""
        output = self.outputs.find(name)
        if output is None:
            return False
        if output.modified is not None and self.item.modified is not None:
            slack = 0 if isinstance(self.outputs, Folder) and isinstance(self.source, Folder) else _REMOTE_CLOCK_SECONDS
            if output.modified + slack < self.item.modified <= time.time():  # A camera's clock may run ahead.
                raise self.in_the_way(name, "is older than its input")
        if check:
            try:
                with self.outputs.read(name) as file:
                    check(file)
            except (FormatError, OfferError) as error:
                raise self.in_the_way(name, f"is not this input's ({error.cause})") from None
        return True

    def in_the_way(self, name: str, why: str) -> FileAccessError:
        return FileAccessError(f"{quoted(self.outputs.locate(name))} exists, and {why}", already_exists(name).hint)

    def write(self, name: str, fill: Callable[[BinaryIO], object], *, force: bool, private: bool = False) -> Outcome:
        with self.outputs.create(name, force=force, private=private) as output:
            fill(output)
            size = output.seek(0, io.SEEK_END)
        return Outcome(self.item.name, "done", name, self.item.size, size)

    def skip(self, name: str) -> Outcome:
        return Outcome(self.item.name, "skipped", name)


class Job(abc.ABC):
    """A command and its options. `options` are those of the recipe of the same name."""

    writes: ClassVar[bool] = True

    def takes(self, name: str) -> bool:
        return name.endswith(names.SUFFIX)

    @abc.abstractmethod
    def perform(self, task: Task) -> Outcome:
        """Do the work for one input, or raise an `Error`."""


@dataclass(frozen=True)
class Encrypt(Job):
    """``a/b.png`` becomes ``a/b.png.blind``, or with a `name_secret` a name that only its holder can work out."""

    recipients: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    name_secret: bytes | None = field(default=None, repr=False)

    def takes(self, name: str) -> bool:
        return True

    def perform(self, task: Task) -> Outcome:
        path = task.item.name
        name = names.opaque_name(path, self.name_secret) if self.name_secret else path + names.SUFFIX
        if not task.force and task.finished(name, check=lambda file: Container(file).check()):
            return task.skip(name)
        kept = path if self.name_secret else path.rpartition("/")[2]
        with task.source.read(path) as image:

            def fill(output: BinaryIO) -> None:
                bp.encrypt_to(output, image, list(self.recipients), name=kept, threads=task.threads, **self.options)

            return task.write(name, fill, force=task.force)


@dataclass(frozen=True)
class Compress(Job):
    """``a/b.blind`` keeps its name. With a store of `receipts`, it is cut by ``a/b.receipt``."""

    options: Mapping[str, Any] = field(default_factory=dict)
    receipts: Store | None = None

    def perform(self, task: Task) -> Outcome:
        name = task.item.name
        with task.source.read(name) as sealed, _read(self.receipts, task.stem + names.RECEIPT_SUFFIX) as receipt:

            def fill(output: BinaryIO) -> None:
                bp.compress_to(output, sealed, receipt=receipt, threads=task.threads, **self.options)

            if task.force or not task.outputs.find(name):
                return task.write(name, fill, force=task.force)
            # Only cutting again shows that the output is this very cut, and that costs about what reading does.
            with scratch_file() as again, task.outputs.read(name) as earlier:
                fill(again)
                if not same_bytes(again, earlier):
                    raise task.in_the_way(name, "is not this cut of this input")
        return task.skip(name)


@dataclass(frozen=True)
class Receipt(Job):
    """``a/b.blind`` gets ``a/b.receipt``."""

    key: "Key"

    def perform(self, task: Task) -> Outcome:
        name = task.stem + names.RECEIPT_SUFFIX
        with task.source.read(task.item.name) as sealed:
            manifest = Container(sealed).manifest
            if not task.force and task.finished(name, check=lambda file: list(read_receipt(file, manifest))):
                return task.skip(name)
            sealed.seek(0)
            receipt = bp.receipt(sealed, self.key, threads=task.threads)
        return task.write(name, lambda output: output.write(receipt), force=task.force)


@dataclass(frozen=True)
class Decrypt(Job):
    """``a/b.png.blind`` becomes ``a/b.png``, and a file with an opaque name gets back its own.

    `extension` chooses another format than the one that keeps everything.
    """

    key: "Key"
    options: Mapping[str, Any] = field(default_factory=dict)
    extension: str | None = None
    allow_loss: bool = False

    def perform(self, task: Task) -> Outcome:
        with task.source.read(task.item.name) as sealed:
            pages = bp.Decryption(sealed, self.key, threads=task.threads, **self.options)
            stored = names.safe_path(pages.info.name) if names.is_opaque(task.item.name) else ""
            suffix = pages.suffix(self.extension)
            name = names.with_suffix(stored or task.stem, suffix)
            while name != task.stem and task.source.find(name + names.SUFFIX):  # b.jpg.blind beside b.jpg.png.blind
                name += suffix
            force = task.force and not stored  # A name from inside a file never chooses what is replaced.
            if not force and task.finished(name):
                if self.options.get("require"):  # The earlier run may have been less strict.
                    collections.deque(pages, maxlen=0)
                if pages.verdict.lost:
                    return Outcome(task.item.name, "salvaged", name, notices=pages.verdict.lost)
                return task.skip(name)
            outcome = task.write(
                name, lambda output: pages.write(output, name, allow_loss=self.allow_loss), force=force, private=True
            )
        return _judged(outcome, pages.verdict)


@dataclass(frozen=True)
class Verify(Job):
    """With a store of `originals`, ``a/b.png.blind`` is compared with its ``a/b.png``."""

    key: "Key"
    options: Mapping[str, Any] = field(default_factory=dict)
    originals: Store | None = None
    writes: ClassVar[bool] = False

    def perform(self, task: Task) -> Outcome:
        with task.source.read(task.item.name) as sealed:
            original = task.stem
            if self.originals and names.is_opaque(task.item.name):
                original = names.safe_path(bp.Decryption(sealed, self.key).info.name)
                sealed.seek(0)
            with _read(self.originals, original) as image:
                verdict = bp.verify(sealed, self.key, against=image, threads=task.threads, **self.options)
        notices = () if verdict.exact else (f"the file is {verdict.describe()}",)
        outcome = Outcome(task.item.name, "done", input_bytes=task.item.size, notices=notices)
        return _judged(outcome, verdict)


def _judged(outcome: Outcome, verdict: "bp.Verdict") -> Outcome:
    status = "salvaged" if verdict.lost else "done"
    return msgspec.structs.replace(outcome, status=status, exact=verdict.exact, verified=verdict.verified)


def _read(store: Store | None, name: str) -> AbstractContextManager[BinaryIO | None]:
    return store.read(name) if store else nullcontext()
