"""What a batch does to one file. Recipes are reached through the lazy package, so a keyless job loads no keys."""

import contextlib
import fnmatch
import hashlib
import hmac
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar

import msgspec

import blindpress as bp
from blindpress.container.reader import Container
from blindpress.container.receipts import read_receipt
from blindpress.errors import FileAccessError, MismatchError
from blindpress.files import quoted, sha256_of
from blindpress.originals import stamps
from blindpress.originals.original import Original
from blindpress.schemes import registry
from blindpress.service import names, state
from blindpress.service.stores import Store
from blindpress.service.tasks import Job, Outcome, Task

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key

_ENCRYPT_DEFAULTS: dict[str, Any] = {"scheme": registry.DEFAULT_SCHEME, "offers": "exact", "sign": None}
_ENCRYPT_DEFAULTS |= dict.fromkeys(["keep_bytes", "images_only", "compress"], False)
_NOT_STAMPED = "cannot be shown to be of this input, these recipients and these options"


@dataclass(frozen=True)
class Encrypt(Job):
    """``a/b.png`` becomes ``a/b.png.blind``, or with a `name_secret` a name that only its holder can work out."""

    recipients: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    name_secret: bytes | None = field(default=None, repr=False)
    stamp_secret: bytes = field(default_factory=state.stamp_secret, repr=False)
    takes_everything: ClassVar[bool] = True

    def perform(self, task: Task) -> Outcome:
        item, path = task.item, task.item.name
        if item.is_folder and (self.options.get("images_only") or self.options.get("scheme", "layered") != "layered"):
            return Outcome(path, "ignored")
        name = names.sealed_name(path, taken=task.source.is_folder(path + names.SUFFIX))
        name, kept = (
            (names.opaque_name(path, self.name_secret), path) if self.name_secret else (name, path.rpartition("/")[2])
        )
        key = _stamp_key(self.stamp_secret, kept, item.is_folder, sorted(self.recipients), self._settings())
        with io.BytesIO() if item.is_folder else task.source.read(path) as file:
            original = Original(file, kept, item.modified_ns, item.is_folder)
            if not task.force and task.finished(
                name, lambda old: _is_stamped(old, key, original.sha256()), _NOT_STAMPED
            ):
                return task.skip(name)

            def fill(output: BinaryIO) -> None:
                bp.encrypt_to(output, original, list(self.recipients), threads=task.threads, **self.options)
                stamps.stamp(output, key, original.sha256())

            return task.write(name, fill, force=task.force)

    def _settings(self) -> object:
        """Return all that shapes an output, whether it was spelled out or left at its default."""
        general = {name: self.options.get(name, default) for name, default in _ENCRYPT_DEFAULTS.items()}
        own = {name: value for name, value in self.options.items() if name not in (*general, "allow_leakage")}
        return general, registry.for_encryption(general["scheme"], general["offers"], True, own)[1]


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

            if not task.force and task.repeats(name, fill, "is not this cut of this input"):
                return task.skip(name)
            return task.write(name, fill, force=task.force)


@dataclass(frozen=True)
class Receipt(Job):
    """``a/b.blind`` gets ``a/b.receipt``."""

    key: "Key"

    def perform(self, task: Task) -> Outcome:
        name = task.stem + names.RECEIPT_SUFFIX
        with task.source.read(task.item.name) as sealed:
            manifest = Container(sealed).manifest

            def fits(file: BinaryIO) -> bool:
                return len(list(read_receipt(file, manifest))) == len(manifest.held)

            if not task.force and task.finished(name, fits, "is not this input's"):
                return task.skip(name)
            sealed.seek(0)
            receipt = bp.receipt(sealed, self.key, threads=task.threads)
        return task.write(name, lambda output: output.write(receipt), force=task.force)


@dataclass(frozen=True)
class Rekey(Job):
    """``a/b.blind`` keeps its name."""

    key: "Key"
    options: Mapping[str, Any] = field(default_factory=dict)
    stamp_secret: bytes = field(default_factory=state.stamp_secret, repr=False)

    def perform(self, task: Task) -> Outcome:
        name, key = task.item.name, _stamp_key(self.stamp_secret, "rekey", self.options)
        with task.source.read(name) as sealed:
            container = Container(sealed)
            source = hashlib.sha256(b"%b %d" % (container.manifest.encode(), container.records.size)).digest()
            if not task.force and task.finished(name, lambda old: _is_stamped(old, key, source), _NOT_STAMPED):
                return task.skip(name)

            def fill(output: BinaryIO) -> None:
                sealed.seek(0)
                bp.rekey_to(output, sealed, self.key, threads=task.threads, **self.options)
                stamps.stamp(output, key, source)

            return task.write(name, fill, force=task.force)


@dataclass(frozen=True)
class Decrypt(Job):
    """``a/b.png.blind`` becomes ``a/b.png``, and a file with an opaque name gets back its own.

    `extension` converts to another format. With `patterns`, only the files whose own paths or names match are taken.
    """

    key: "Key"
    options: Mapping[str, Any] = field(default_factory=dict)
    extension: str | None = None
    allow_loss: bool = False
    patterns: Sequence[str] = ()

    def perform(self, task: Task) -> Outcome:
        with task.source.read(task.item.name) as sealed:
            path = _original_path(task, sealed, self.key)
            if self.patterns and not any(matches(each, self.patterns) for each in path):
                return Outcome(task.item.name, "ignored")
            result = bp.Decryption(sealed, self.key, threads=task.threads, **self.options)
            if result.is_folder:
                task.outputs.create_folder(path[0])
                return Outcome(task.item.name, "done", path[0], task.item.size, 0).judged(result.verdict)
            name = result.name_for(path[0], self.extension)
            suffix = name.removeprefix(path[0])
            while suffix and task.source.find(name + names.SUFFIX):  # b.jpg.blind beside b.jpg.png.blind
                name += suffix
            # A name from inside a file never chooses what is replaced.
            return self._write(task, result, name, task.force and not names.is_opaque(task.item.name)).judged(
                result.verdict
            )

    def _write(self, task: Task, result: "bp.Decryption", name: str, force: bool) -> Outcome:
        def fill(output: BinaryIO) -> None:
            result.write(output, name, allow_loss=self.allow_loss)

        def is_the_original(file: BinaryIO) -> bool:
            return sha256_of(file) == result.unlocked.sha256

        otherwise, identical = "is not what this input gives", result.gives_bytes and not result.converts(name)
        if not force and (
            task.finished(name, is_the_original, otherwise)
            if identical and not self.options.get("salvage")
            else task.repeats(name, fill, otherwise)
        ):
            return task.skip(name)
        return task.write(name, fill, force=force, private=True, modified_ns=result.modified_ns(name))


@dataclass(frozen=True)
class Verify(Job):
    """With a store of `originals`, ``a/b.png.blind`` is compared with its ``a/b.png``, and each must have a copy."""

    key: "Key"
    options: Mapping[str, Any] = field(default_factory=dict)
    originals: Store | None = None
    writes: ClassVar[bool] = False

    def perform(self, task: Task) -> Outcome:
        with task.source.read(task.item.name) as sealed, contextlib.ExitStack() as stack:
            path = original = None
            if self.originals:
                path = _original_path(task, sealed, self.key)[0]
                is_folder = self.originals.is_folder(path) and bp.Decryption(sealed, self.key).is_folder
                original = b"" if is_folder else stack.enter_context(self.originals.read(path))
                sealed.seek(0)
            verdict = bp.verify(sealed, self.key, against=original, threads=task.threads, **self.options)
        notices = [f"the file is {verdict.describe()}"] * (verdict.fidelity == "less")
        return Outcome(task.item.name, "done", path, task.item.size, notices=tuple(notices)).judged(verdict)

    def review(self, outcomes: Iterable[Outcome], source: Store, excluded: Callable[[str], bool]) -> Iterator[Outcome]:
        tried = set()
        for outcome in outcomes:
            if self.originals and outcome.status != "ignored":
                tried.add(outcome.output or outcome.input.removesuffix(names.SUFFIX))
            yield outcome
        for item in self.originals.walk(everything=True) if self.originals else ():
            assert self.originals
            is_copy = self.originals.holds(source.root) and source.holds(f"{self.originals.root}/{item.name}")
            if not (
                item.name in tried
                or excluded(item.name)
                or is_copy
                or (item.is_folder and self.options.get("images_only"))
            ):
                error = MismatchError(f"this original has no copy that verifies in {quoted(source.root)}", "encrypt it")
                yield Outcome.of_failure(item.name, FileAccessError(item.problem) if item.problem else error)


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Tell whether a pattern of the shell's kind fits a path, a folder that it lies in, or the name of either.

    Examples
    --------
    >>> [matches("2024/tmp/a.tif", [pattern]) for pattern in ("*.tif", "tmp", "2024/tmp/", "2024/*", "a")]
    [True, True, True, True, False]
    """
    parts = path.split("/")
    candidates = [*parts, *("/".join(parts[:count]) for count in range(2, len(parts) + 1))]
    return any(
        fnmatch.fnmatchcase(each, pattern.removeprefix("./").rstrip("/")) for each in candidates for pattern in patterns
    )


def _original_path(task: Task, sealed: BinaryIO, key: "Key") -> tuple[str, str]:
    """Return where a file's original belongs below the root, and the name that is stored in it."""
    from blindpress.receiver.unlocked import Unlocked

    stored = Unlocked(Container(sealed), key, salvage=True).description.info.name
    sealed.seek(0)
    return names.original_path(task.item.name, stored), stored


def _stamp_key(secret: bytes, *settings: object) -> bytes:
    plain = msgspec.to_builtins(settings, enc_hook=lambda value: getattr(value, "recipients", None) or str(value))
    return hmac.digest(secret, json.dumps(plain, sort_keys=True).encode(), "sha256")


def _is_stamped(file: BinaryIO, key: bytes, source: bytes) -> bool:
    container = Container(file)
    container.check()
    return stamps.is_stamped(container, key, source)


def _read(store: Store | None, name: str) -> AbstractContextManager[BinaryIO | None]:
    return store.read(name) if store else nullcontext()
