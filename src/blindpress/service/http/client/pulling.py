"""The course of one pull: the manifest first, then what the receiver wants of the rest, and nothing twice."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from blindpress.container import ranges
from blindpress.container.limits import check_pixel_cap
from blindpress.container.manifest import Manifest
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.keys import Key
from blindpress.errors import UsageError
from blindpress.files import scratch_file
from blindpress.originals.description import Description, Kept
from blindpress.progress import Progress
from blindpress.receiver.naming import default_name
from blindpress.service.http import wire
from blindpress.service.http.client.flight import Flight
from blindpress.service.http.client.journal import open_journal
from blindpress.service.http.client.link import Link
from blindpress.service.http.client.transfers import Download, Rebuilding


@dataclass(frozen=True)
class Preview:
    """What is known of an object once its manifest has crossed the link. Without a key there is no `description`."""

    manifest: Manifest
    description: Description | None
    stored_bytes: int
    is_whole: bool

    @property
    def as_itself(self) -> bool:
        return bool(self.is_whole and self.description and self.description.kept >= Kept.RECODED)

    @property
    def for_decryption(self) -> dict[str, Any]:
        """What `Decryption` must be told of the pulled file."""
        return {"cut_for_page": self.manifest.runs is None}

    def name_for(self, name: str, extension: str | None) -> str:
        """Foretell `Decryption.name_for`."""
        assert self.description
        return default_name(name, self.description.info, as_itself=self.as_itself, extension=extension)


@dataclass(frozen=True)
class Pull:
    """See `client.Client.fetch` for the fields."""

    link: Link
    journals: Path
    subject: wire.Subject
    key: Key | None
    page: ranges.Selection | None
    restart: bool
    signers: Sequence[str]
    max_pixels: int | None
    flight: Flight
    progress: Progress | None
    preflight: Callable[[Preview], object] | None

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Give the encrypted file. Its journals stay until the block has ended well."""
        with contextlib.ExitStack() as stack:
            with contextlib.ExitStack() as channels:
                download = self._begin(self.subject, stack, channels)
                manifest, description = download.manifest(), None
                if self.key is not None:
                    description = Description.decode(FileKey.unlock(manifest, self.key)[1], manifest.version)
                pages, is_whole = self._pages(manifest, description), manifest.runs is None and self.page is None
                if self.preflight:
                    self.preflight(Preview(manifest, description, download.head.stored_size, is_whole))
                if pages:
                    channels.close()
                    download = self._begin(msgspec.structs.replace(self.subject, pages=pages), stack, channels)
                file = download.finish()
            yield self._rebuilt(file, stack) if download.head.is_outline else file

    def _begin(self, subject: wire.Subject, stack: contextlib.ExitStack, channels: contextlib.ExitStack) -> Download:
        about = json.dumps([self.link.url, *msgspec.to_builtins(subject)])
        journal = stack.enter_context(open_journal(self.journals, about, self.restart))
        channel = channels.enter_context(self.link.channel(subject))
        return Download(self.link, channel, journal, stack.enter_context(scratch_file()))

    def _pages(self, manifest: Manifest, description: Description | None) -> tuple[int, ...]:
        """Return the pages that alone show the chosen pictures as the whole file would, if there are such."""
        if self.page is None or not description or manifest.version == 1 or not manifest.page_count:
            return ()
        pictures, held = description.pictures(manifest.page_count), set(manifest.held)
        own = {pictures.numbers[index]: index for index in pictures.pages if index in held}
        wanted = ranges.select(self.page, len(pictures.pages))
        is_less = len(wanted) < len(held) or manifest.held_plain_size
        return tuple(own[number] for number in wanted) if is_less and own.keys() >= set(wanted) else ()

    def _rebuilt(self, outline: BinaryIO, stack: contextlib.ExitStack) -> BinaryIO:
        if self.key is None:
            raise UsageError("the file has no offers, so only its key can have it compressed", "give the key")
        rebuilding = Rebuilding(self.link, self.subject.name, outline, self.key, self.signers)
        check_pixel_cap(rebuilding.pixels, self.max_pixels)
        about = json.dumps([self.link.url, rebuilding.id.hex(), self.subject.offer])
        journal, file = stack.enter_context(open_journal(self.journals, about, self.restart)), scratch_file()
        rebuilding.write(stack.enter_context(file), self.subject.offer, journal, self.flight, self.progress)
        file.seek(0)
        return file
