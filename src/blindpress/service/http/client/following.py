"""Working through a relay's objects many at a time, once or as they come."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from blindpress.errors import Error, RelayError
from blindpress.files import quoted
from blindpress.service.http import wire
from blindpress.service.http.client.client import Client
from blindpress.service.http.client.flight import MOST_PAGES
from blindpress.service.http.client.link import DownError
from blindpress.service.tasks import Outcome

RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 3600

_Event = list[wire.Listed] | tuple[wire.Listed, Outcome | BaseException] | BaseException


@dataclass
class Outage:
    """Says once that the relay is out of use, to a command that goes on trying."""

    cause: str = ""

    def note(self, error: RelayError) -> None:
        if isinstance(error, wire.TokenError):
            raise error
        if not self.cause:
            logging.getLogger("blindpress").warning(f"{error.cause}; trying again until that is over")
        self.cause = error.cause


def each_object(
    client: Client, prefix: str, take: Callable[[wire.Listed], Outcome], *, follow: bool
) -> Generator[Outcome, None, None]:
    """Yield what `take` makes of each object. To `follow` is to go on for ever, and to retry failures ever more rarely.

    The client is closed if this ends early, as that is what stops the pulls in flight.
    """
    events, outage = queue.SimpleQueue[_Event](), Outage()
    waiting = {} if follow else {each.name: each for each in client.objects(prefix)}
    retries, pauses, running = dict[str, tuple[float, wire.Listed]](), dict[str, float](), set[str]()
    if follow:
        threading.Thread(target=_watch, args=(client, prefix, events, outage), daemon=True).start()

    def work(listed: wire.Listed) -> None:
        try:
            events.put((listed, take(listed)))
        except BaseException as error:
            events.put((listed, error))

    with ThreadPoolExecutor(MOST_PAGES) as pool:
        try:
            while follow or waiting or running:
                for name in [name for name, (due, _) in retries.items() if due <= time.monotonic()]:
                    waiting.setdefault(name, retries.pop(name)[1])
                while len(running) < MOST_PAGES and (ready := next((it for it in waiting if it not in running), None)):
                    running.add(ready)
                    retries.pop(ready, None)
                    pool.submit(work, waiting.pop(ready))
                try:
                    event = events.get(timeout=RETRY_SECONDS)
                except queue.Empty:
                    continue
                if isinstance(event, BaseException):
                    raise event
                if isinstance(event, list):
                    waiting |= {each.name: each for each in event}
                    continue
                listed, result = event
                running.remove(name := listed.name)
                if isinstance(result, Outcome):
                    pauses.pop(name, None)
                    yield result
                elif follow and isinstance(result, DownError | wire.TokenError):
                    outage.note(result)
                    retries[name] = time.monotonic() + RETRY_SECONDS, listed
                elif isinstance(result, DownError | wire.TokenError) or not isinstance(result, Exception):
                    raise result
                else:
                    if follow:
                        pauses[name] = min(2 * pauses.get(name, RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
                        retries[name] = time.monotonic() + pauses[name], listed
                    if isinstance(result, Error):  # The outcome names it.
                        result.cause = result.cause.removeprefix(f"{quoted(name)}: ")
                    yield Outcome.of_failure(name, result)
        except BaseException:
            client.close()
            raise


def _watch(client: Client, prefix: str, events: "queue.SimpleQueue[_Event]", outage: Outage) -> None:
    try:
        while not client.is_closed:
            try:
                for news in client.watch(prefix):
                    outage.cause = ""
                    events.put(news)
            except RelayError as error:
                if not client.is_closed:
                    outage.note(error)
                    time.sleep(RETRY_SECONDS)
    except BaseException as error:
        events.put(error)
