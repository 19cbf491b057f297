"""The two ways in which a file comes from a relay: downloaded as it is cut there, or rebuilt from syndromes."""

import functools
import io
from typing import Any, BinaryIO

import msgspec

from blindpress.container.reader import Container
from blindpress.container.writer import write_page
from blindpress.crypto.keys import Key
from blindpress.errors import DamagedError, RelayError
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver import Unlocked
from blindpress.service.http import wire
from blindpress.service.http.journal import Journal
from blindpress.service.http.link import Link

_MAX_DOWNLOAD_BYTES = 1 << 38


def download(output: BinaryIO, link: Link, name: str, cut: dict[str, Any], journal: Journal) -> None:
    """Fetch a file, carrying on from whatever this run or an earlier one received of the same bytes."""

    def version() -> bytes:
        return journal.get(b"version") or b'""'

    def place() -> bytes:
        return b"%b %d" % (version(), output.tell())

    while chunk := journal.get(place()):
        output.write(chunk)

    def attempt() -> None:
        resuming = {"Range": f"bytes={output.tell()}-", "If-Range": version()} if output.tell() else {}
        with link.request("GET", "objects", name, params=cut, headers=resuming) as response:
            if response.status_code != 206:
                output.truncate(output.seek(0))
                journal.put(b"version", response.headers.get("etag", '""').encode())
            for chunk in link.chunks(response, _MAX_DOWNLOAD_BYTES - output.tell()):
                journal.put(place(), chunk)
                output.write(chunk)

    link.persist(attempt, output.tell)


class Rebuilding:
    """Rebuilds a file without offers from its outline, as the owner wrote it and with every tag verified."""

    def __init__(self, link: Link, name: str, outline: bytes, key: Key) -> None:
        self._link, self._name, self._container = link, name, Container(io.BytesIO(outline))
        self._container.check()
        self._unlocked = Unlocked(self._container.manifest, key)
        if not self._unlocked.scheme.feedback:
            raise DamagedError("the relay sent an outline of a file that cannot have one")
        self.id = self._container.manifest.digest()

    def write(
        self, output: BinaryIO, offer: str | None, journal: Journal, threads: int | None, progress: Progress | None
    ) -> None:
        """Write the stages up to `offer`, by default all that the relay holds."""
        meter, receiver = Meter(progress, self._container.manifest.page_count), self._unlocked.scheme.receiver()
        output.write(self._container.manifest.encode())
        with Workers(threads, meter.advance) as workers:
            for header, outline in meter.over(self._container.pages()):
                _, private, secrets = self._unlocked.open(header)
                exchange = functools.partial(self._exchange, journal, header.index)
                write_page(output, header, receiver.pull(outline, private, secrets, offer, exchange, workers))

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
