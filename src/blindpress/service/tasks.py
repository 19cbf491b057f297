"""One input of a batch, and what became of it."""

import abc
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, ClassVar, Literal

import msgspec

from blindpress.errors import Error, FileAccessError, FormatError, LimitError, OfferError
from blindpress.files import already_exists, quoted, scratch_file
from blindpress.service import names
from blindpress.service.stores import Item, Store, same_bytes

if TYPE_CHECKING:
    from blindpress.receiver.verdict import Verdict


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of one input.

    Attributes
    ----------
    input, output
        Names below the two roots. For a verification, `output` is the original that it was compared with.
    status
        ``skipped`` means that an earlier run did the work, and ``ignored`` that the input is not one for this job.
    exact, verified, fidelity, signer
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
    fidelity: str | None = None
    signer: str | None = None
    notices: Sequence[str] = ()
    error: str | None = None
    cause: str | None = None
    hint: str | None = None

    @classmethod
    def of_failure(cls, name: str, error: Exception) -> "Outcome":
        cause, hint = (
            (error.cause, error.hint) if isinstance(error, Error) else (str(error) or type(error).__name__, "")
        )
        return cls(name, "failed", error=type(error).__name__, cause=cause, hint=hint or None)

    def judged(self, verdict: "Verdict") -> "Outcome":
        judgement = {name: getattr(verdict, name) for name in ("exact", "verified", "fidelity", "signer")}
        return msgspec.structs.replace(self, status="salvaged" if verdict.lost else self.status, **judgement)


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

    def finished(self, name: str, is_ours: Callable[[BinaryIO], bool], otherwise: str) -> bool:
        """Tell whether an earlier run wrote this output. Any other file in its place is an error."""
        if not self.outputs.find(name):
            return False
        try:
            with self.outputs.read(name) as file:
                if is_ours(file):
                    return True
        except (FormatError, LimitError, OfferError) as error:
            otherwise = f"{otherwise} ({error.cause})"
        raise FileAccessError(f"{quoted(self.outputs.locate(name))} exists, and {otherwise}", already_exists(name).hint)

    def repeats(self, name: str, fill: Callable[[BinaryIO], object], otherwise: str) -> bool:
        """Do as `finished` for an output that is always the same, by making it again."""
        if not self.outputs.find(name):
            return False
        with scratch_file() as again:
            fill(again)
            return self.finished(name, lambda earlier: same_bytes(again, earlier), otherwise)

    def write(
        self,
        name: str,
        fill: Callable[[BinaryIO], object],
        *,
        force: bool,
        private: bool = False,
        modified_ns: int | None = None,
    ) -> Outcome:
        with self.outputs.create(name, force=force, private=private, modified_ns=modified_ns) as output:
            fill(output)
            size = output.seek(0, io.SEEK_END)
        return Outcome(self.item.name, "done", name, self.item.size, size)

    def skip(self, name: str) -> Outcome:
        return Outcome(self.item.name, "skipped", name)


class Job(abc.ABC):
    """A command and its options. `options` are those of the recipe of the same name."""

    writes: ClassVar[bool] = True
    takes_everything: ClassVar[bool] = False
    """Whether its inputs are all files and empty folders, and not only the files that end in ``.blind``."""

    @abc.abstractmethod
    def perform(self, task: Task) -> Outcome:
        """Do the work for one input, or raise an `Error`."""

    def review(self, outcomes: Iterable[Outcome], source: Store, excluded: Callable[[str], bool]) -> Iterator[Outcome]:
        """Pass the outcomes on, with the failures that only all of them together show."""
        return iter(outcomes)
