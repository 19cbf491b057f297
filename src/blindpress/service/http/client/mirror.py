"""A copy of a relay's tree, for ``pull --all``."""

import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec

import blindpress as bp
from blindpress.container.reader import Container
from blindpress.errors import FormatError, OfferError
from blindpress.files import already_exists, sha256_of
from blindpress.originals.description import Kept
from blindpress.receiver.verdict import Verdict
from blindpress.service import names
from blindpress.service.http import wire
from blindpress.service.http.client.client import Client
from blindpress.service.http.client.flight import Flight
from blindpress.service.http.client.pulling import Preview
from blindpress.service.http.client.sealing import sealed_copy
from blindpress.service.ledger import Ledger
from blindpress.service.stores import Item, Store
from blindpress.service.tasks import Outcome, Task

_COARSEST_TIMES_NS = 2 * 10**9  # FAT's.
_Kept = tuple[Outcome, Verdict | None, bool]  # The last says whether the output stands in for the object.


@dataclass(frozen=True, kw_only=True)
class Form:
    """What each object becomes. `cut` has the `offer` and the `bpp`, and `options` are those of `decrypt`."""

    sealed: bool
    extension: str | None
    allow_loss: bool
    cut: Mapping[str, Any]
    options: Mapping[str, Any]


class _Record(msgspec.Struct, frozen=True, array_like=True):
    """What an object became. `sha256` is the output's, or empty for a folder. It `stands_in` if nothing was lost."""

    listed: wire.Listed
    id: bytes
    output: str
    sha256: bytes
    stands_in: bool
    is_exact: bool


class _Unchanged(Exception):
    """The object is another cut of what was pulled before."""


def check_stands_in(stands_in: bool) -> None:
    if not stands_in:
        cause = "the output is less than the relay's copy, or is not verified, so that copy was not deleted"
        raise OfferError(cause, "keep it with --sealed, or delete it by hand")


class Mirror:
    """Brings objects into a `target`, and remembers them in this user's state folder. Threads may share it."""

    def __init__(
        self,
        client: Client,
        key: "bp.Key | None",
        target: Store,
        form: Form,
        *,
        threads: int | None,
        delete: bool,
        force: bool,
        restart: bool,
    ) -> None:
        self._client, self._key, self._target, self._form = client, key, target, form
        self._delete, self._force, self._restart = delete, force, restart
        self._flight, self._tried = Flight(threads, is_shared=True), set[str]()
        self._unreported: dict[str, Outcome] = {}  # Of objects that have been pulled, and not yet deleted.
        self._ledger = Ledger("mirrors", json.dumps([target.root, vars(form), bool(key)], sort_keys=True, default=str))

    def take(self, listed: wire.Listed) -> Outcome:
        """Pull an object unless its output is here, and delete it if that was asked for."""
        record = self._recalled(wire.check_name(listed.name))
        outcome = record and self._unreported.get(listed.name, Outcome(listed.name, "skipped", record.output))
        if not record or record.listed != listed:
            try:
                outcome, record = self._pull(listed, record)
            except _Unchanged:
                assert record
                record = msgspec.structs.replace(record, listed=listed)
            except wire.MissingError:  # Someone else has deleted it since it was listed.
                return Outcome(listed.name, "ignored")
            self._ledger.put(listed.name.encode(), msgspec.msgpack.encode(record))
        assert outcome
        if self._delete:
            check_stands_in(record.stands_in)
            self._unreported[listed.name] = outcome
            self._client.delete(listed.name, id=record.id, size=record.listed.bytes)
            self._ledger.remove(listed.name.encode())
            del self._unreported[listed.name]
        return outcome

    def _recalled(self, name: str) -> _Record | None:
        """Return an object's record if its output is still there, and before a deletion still the same."""
        if not (packed := self._ledger.get(name.encode())):
            return None
        record = msgspec.msgpack.decode(packed, type=_Record)
        if not record.sha256:
            return record if self._target.is_folder(record.output) else None
        is_there = self._target.find(record.output) and not (
            self._delete and self._sha256(record.output) != record.sha256
        )
        return record if is_there else None

    def _pull(self, listed: wire.Listed, earlier: _Record | None) -> tuple[Outcome, _Record]:
        form, seen = self._form, list[tuple[Preview, str]]()
        # A name from inside a file never chooses what is replaced.
        force = self._force and (form.sealed or not names.is_opaque(listed.name))

        def preflight(preview: Preview) -> None:
            if earlier and earlier.is_exact and earlier.id == preview.manifest.digest():
                raise _Unchanged
            seen.append((preview, name := self._name_for(listed.name, preview)))
            if not force and (found := self._target.find(name)) and not self._may_be_ours(found, preview):
                raise already_exists(self._target.locate(name))

        restart = self._restart and listed.name not in self._tried  # A retry must not give a liar another turn.
        self._tried.update([listed.name] if restart else [])
        choices = {name: form.options.get(name) for name in ("page", "signer", "max_pixels")} | dict(form.cut)
        fetching = self._client.fetch(
            listed.name, self._key, restart=restart, threads=self._flight, preflight=preflight, **choices
        )
        with fetching as file, self._flight.computing():
            ((preview, name),) = seen
            task = Task(Item(listed.name, listed.bytes, None), self._target, self._target, force, 1)
            keep, options = self._seal if form.sealed else self._decrypt, {**form.options, **preview.for_decryption}
            outcome, verdict, stands_in = keep(task, file, name, options)
        sha256 = self._sha256(name) if self._target.find(name) else b""
        listed = msgspec.structs.replace(listed, bytes=preview.stored_bytes)
        record = _Record(listed, preview.manifest.digest(), name, sha256, stands_in, bool(verdict and verdict.exact))
        return outcome.judged(verdict) if verdict else outcome, record

    def _name_for(self, name: str, preview: Preview) -> str:
        if self._form.sealed or not preview.description:
            return name
        path = names.original_path(name, preview.description.info.name)
        return path if preview.description.kept == Kept.FOLDER else preview.name_for(path, self._form.extension)

    def _may_be_ours(self, found: Item, preview: Preview) -> bool:
        """Tell whether a run whose record is lost may have written a file. Only pulling can prove it."""
        if self._form.sealed or not preview.description:
            with contextlib.suppress(FormatError), self._target.skim(found.name) as file:
                return Container(file).manifest.digest() == preview.manifest.digest()
            return False
        original_ns, is_itself = preview.description.modified_ns, preview.as_itself and not self._form.extension
        if not (is_itself and original_ns is not None and self._target.keeps_times):
            return True
        return abs((found.modified_ns or 0) - original_ns) <= _COARSEST_TIMES_NS

    def _seal(self, task: Task, file: BinaryIO, name: str, options: Mapping[str, Any]) -> _Kept:
        with sealed_copy(file, self._key, 1, **options) as copy:
            return _write(task, name, copy.write), copy.verdict, copy.stands_in

    def _decrypt(self, task: Task, file: BinaryIO, name: str, options: Mapping[str, Any]) -> _Kept:
        assert self._key
        result = bp.Decryption(file, self._key, threads=1, **options)
        if result.is_folder:
            self._target.create_folder(name)
            return Outcome(task.item.name, "done", name, task.item.size, 0), result.verdict, True

        def fill(output: BinaryIO) -> None:
            result.write(output, name, allow_loss=self._form.allow_loss)

        outcome = _write(task, name, fill, private=True, modified_ns=result.modified_ns(name))
        return outcome, result.verdict, result.verdict.fidelity != "less"

    def _sha256(self, name: str) -> bytes:
        with self._target.read(name) as file:
            return sha256_of(file)


def _write(task: Task, name: str, fill: Callable[[BinaryIO], object], **attributes: Any) -> Outcome:
    if not task.force and task.repeats(name, fill, "is not what this object gives"):
        return task.skip(name)
    return task.write(name, fill, force=task.force, **attributes)
