"""The two ways in which a file comes from a relay: downloaded as it is cut there, or rebuilt from syndromes."""

import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import msgspec

from blindpress.container.manifest import PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.writer import write_page
from blindpress.crypto.keys import Key
from blindpress.errors import DamagedError, OfferError, RelayError
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver import Unlocked
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.pull.asks import MAX_ASKED_BITS, MAX_ASKS, Ask, Question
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
        self.id = self._container.manifest.digest()

    def write(
        self, output: BinaryIO, offer: str | None, journal: Journal, threads: int | None, progress: Progress | None
    ) -> None:
        """Write the stages up to `offer`, by default all that the relay holds."""
        from blindpress.schemes.layered.pull.inquiry import Inquiry  # A download loads no model until it is decrypted.

        meter = Meter(progress, self._container.manifest.page_count)
        output.write(self._container.manifest.encode())
        with Workers(threads, meter.advance) as workers:
            for header, page in meter.over(self._container.pages()):
                secrets = self._unlocked.open(header)[2]
                plan, count = self._plan(header, page, offer)
                ask = functools.partial(self._ask, journal, header.index)
                inquiry = Inquiry(plan, count, page.model, secrets, workers)
                write_page(output, header, list(inquiry.sections(page.sections, ask)))

    def _plan(self, header: PageHeader, page: StoredPage, offer: str | None) -> tuple[Plan, int]:
        if self._unlocked.scheme.name != "layered" or (plan := Plan.of(page)).ladder:
            raise DamagedError("the relay sent an outline of a file that cannot have one")
        held = [stage.offer for stage in plan.stages[: len(page.sections)]]
        if offer is not None and offer not in held:
            raise OfferError(
                f"page {header.index + 1} does not hold the offer {offer!r}", f"choose from {', '.join(held)}"
            )
        return plan, len(held) if offer is None else held.index(offer) + 1

    def _ask(self, journal: Journal, page: int, stage: int, asks: Sequence[Ask]) -> list[bytes]:
        answers = []
        for batch in _within_limits(asks):
            question = msgspec.msgpack.encode(Question(self.id, page, stage, batch))
            edges = list(itertools.accumulate((ask.answer_bytes for ask in batch), initial=0))
            if (answer := journal.get(question)) is None:
                answer = self._post(question, edges[-1])
                journal.put(question, answer)
            answers += [answer[start:stop] for start, stop in itertools.pairwise(edges)]
        return answers

    def _post(self, question: bytes, size: int) -> bytes:
        headers = {"Content-Type": wire.MSGPACK}
        answer = self._link.call("POST", "syndromes", self._name, size, lambda: question, headers=headers)
        if len(answer) != size:
            raise RelayError(f"the relay sent {len(answer):,} bytes where {size:,} were asked for")
        return answer


def _within_limits(asks: Sequence[Ask]) -> Iterator[list[Ask]]:
    batch: list[Ask] = []
    bits = 0
    for ask in asks:
        if len(batch) == MAX_ASKS or bits + ask.size > MAX_ASKED_BITS:
            yield batch
            batch, bits = [], 0
        batch.append(ask)
        bits += ask.size
    yield batch
