"""The two ways in which a file comes from a relay: downloaded as it is cut there, or rebuilt from syndromes."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import msgspec

from blindpress.container.manifest import PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.writer import rewrite
from blindpress.crypto.keys import Key
from blindpress.errors import DamagedError, RelayError
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver.unlocked import Unlocked
from blindpress.service.http import wire
from blindpress.service.http.journal import Journal
from blindpress.service.http.link import Link

_MAX_DOWNLOAD_BYTES = 1 << 38


def download(output: BinaryIO, link: Link, route: str, name: str, cut: dict[str, Any], journal: Journal) -> None:
    """Fetch a file, carrying on from whatever this run or an earlier one received of the same bytes."""

    def version() -> bytes:
        return journal.get(b"version") or b'""'

    def place() -> bytes:
        return b"%b %d" % (version(), output.tell())

    while chunk := journal.get(place()):
        output.write(chunk)

    def attempt() -> None:
        resuming = {"Range": f"bytes={output.tell()}-", "If-Range": version()} if output.tell() else {}
        with link.request("GET", route, name, params=cut, headers=resuming) as response:
            if response.status_code != 206:
                output.truncate(output.seek(0))
                journal.put(b"version", response.headers.get("etag", '""').encode())
            for chunk in link.chunks(response, _MAX_DOWNLOAD_BYTES - output.tell()):
                journal.put(place(), chunk)
                output.write(chunk)

    link.persist(attempt, output.tell)


class Rebuilding:
    """Rebuilds a file without offers from its outline, as the owner wrote it and with every tag verified."""

    def __init__(self, link: Link, name: str, outline: BinaryIO, key: Key, signers: Sequence[str]) -> None:
        self._link, self._name, self._container = link, name, Container(outline)
        self._container.check()
        self._unlocked = Unlocked(self._container, key, signers)
        if not self._unlocked.scheme.feedback:
            raise DamagedError("the relay sent an outline of a file that cannot have one")
        self.pixels = sum(entry.header.geometry.pixels for entry in self._container.entries())
        self.id = self._container.manifest.digest()

    def write(
        self, output: BinaryIO, offer: str | None, journal: Journal, threads: int | None, progress: Progress | None
    ) -> None:
        """Write the stages up to `offer`, by default all that the relay holds."""
        container, scheme = self._container, self._unlocked.scheme
        meter = Meter(progress, len(container.manifest.held))

        def pages(workers: Workers) -> Iterator[tuple[PageHeader, StoredPage]]:
            for header, outline in meter.over(container.pages()):
                _, private, secrets = self._unlocked.open(header, outline)
                exchange = functools.partial(self._exchange, journal, header.index)
                yield (
                    header,
                    scheme.reduced(
                        outline, scheme.receiver().pull(outline, private, secrets, offer, exchange, workers)
                    ),
                )

        with Workers(threads, meter.advance) as workers:
            rewrite(output, container, container.manifest, pages(workers))

    def _exchange(self, journal: Journal, page: int, section: int, asks: bytes, size: int) -> bytes:
        question = msgspec.msgpack.encode(wire.Question(self.id, page, section, msgspec.Raw(asks)))
        if (answer := journal.get(question)) is None:
            answer = self._post(question, size)
            journal.put(question, answer)
        return answer

    def _post(self, question: bytes, size: int) -> bytes:
        headers = {"Content-Type": wire.MSGPACK}
        answer = self._link.call("POST", "syndromes", self._name, size, lambda: question, headers=headers)
        if len(answer) != size:
            raise RelayError(f"the relay sent {len(answer):,} bytes where {size:,} were asked for")
        return answer
