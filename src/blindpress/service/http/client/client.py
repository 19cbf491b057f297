"""The client of a relay. Only `fetch` and `pull` handle a key, and it never leaves this process."""

import contextlib
import io
import numbers
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import blindpress as bp
from blindpress.arguments import check_types
from blindpress.container.ranges import Selection
from blindpress.container.reader import Container
from blindpress.container.receipts import RECEIPT_PREAMBLE
from blindpress.errors import FileAccessError, FormatError, UsageError
from blindpress.files import PathLike, Readable, naming, open_from_start, open_input, quoted, sha256_of
from blindpress.progress import Progress
from blindpress.schemes.survey import Survey
from blindpress.service import names, state
from blindpress.service.http import tokens, wire
from blindpress.service.http.client.connection import Traffic
from blindpress.service.http.client.flight import Flight
from blindpress.service.http.client.link import Channel, Link

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key
    from blindpress.crypto.signing import Signers
    from blindpress.service.http.client.pulling import Preview

_CHUNK_BYTES = 1 << 16
_MAX_LISTING_BYTES = 1 << 30
_Listing = list[tuple[str, int, float | None]]


class Client:
    """Pushes encrypted files to a relay that ``blindpress serve`` runs, and pulls them back compressed.

    A name gets ``.blind`` added if it lacks it. Use the client in a ``with`` block. Threads may share it, and then
    share its one connection.

    Parameters
    ----------
    url
        Such as ``http://127.0.0.1:8484``.
    token
        The contents of one of the relay's tokens.
    patience_s
        For how many seconds on the clock to keep trying once a link that worked has dropped.
    journals
        Where unfinished pulls are kept. By default ``$XDG_STATE_HOME/blindpress/pulls``.
    """

    def __init__(self, url: str, token: str, *, patience_s: float = 60, journals: PathLike | None = None) -> None:
        check_types(
            url=(url, str), patience_s=(patience_s, numbers.Real), journals=(journals, str | os.PathLike | None)
        )
        if not patience_s >= 0:
            raise UsageError(f"the patience is {patience_s}", "give 0 seconds or more")
        self._link = Link(url, tokens.parse(token, "the argument token"), patience_s)
        self._journals = Path(journals or state.folder() / "pulls")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the connection. Calls that are under way in other threads fail."""
        self._link.close()

    @property
    def is_closed(self) -> bool:
        return self._link.closed.is_set()

    @property
    def traffic(self) -> Traffic:
        """The requests and bytes of this client so far."""
        return self._link.traffic

    def push(self, sealed: Readable, name: str, *, force: bool = False) -> wire.Stored:
        """Upload an encrypted file, and return once the relay holds it durably. Anything else is never sent.

        The relay is asked first, so a file that it holds or has deleted does not cross again. Another file of that name
        is an error, unless `force` is set.
        """
        with open_from_start(sealed) as file, self._channel(name) as channel:
            (container := Container(file)).check()
            size, offers = container.records.size, Survey(container).info().offers
            kept_size = next((offer.bytes for offer in offers if offer.name == "exact"), size)
            announcement = wire.Announce(wire.identity(container.manifest), sha256_of(file), size, kept_size, force)
            stored: wire.Stored | None = channel.call(announcement, wire.Stored | None)
            return stored or channel.upload(wire.Send(size, False, force), lambda: _chunks(file, size))

    def send_receipt(self, receipt: Readable, name: str) -> wire.Stored:
        """Have the relay cut its copy as a receipt lists. This needs the token that may write."""
        with open_input(receipt) as file:
            if not (contents := file.read()).startswith(RECEIPT_PREAMBLE):
                raise FormatError("this is not a blindpress receipt", "give a file that blindpress receipt wrote")
        with self._channel(name) as channel:
            size = len(contents)
            return channel.upload(wire.Send(size, True, False), lambda: _chunks(io.BytesIO(contents), size))

    def delete(self, name: str, *, id: bytes | None = None, size: int | None = None) -> None:
        """Have the relay delete an object, if it has this `id` and `size`. That it is gone already is no error."""
        with self._channel(name) as channel, contextlib.suppress(wire.MissingError):
            channel.call(wire.Delete(id, size), None)

    def objects(self, prefix: str = "") -> list[wire.Listed]:
        """List the objects whose names begin with `prefix`."""
        with self._link.channel() as channel:
            return _listed(channel, wire.List, prefix)

    def watch(self, prefix: str = "") -> Iterator[list[wire.Listed]]:
        """Yield the objects whose names begin with `prefix`, and then for ever those that are new or have changed.

        After a drop of the link, all are given again.
        """
        with self._link.channel() as channel:
            while True:
                yield _listed(channel, wire.Watch, prefix)

    def info(self, name: str) -> "bp.Info":
        """Return what the relay says of an object and its offers."""
        with self._channel(name) as channel:
            return channel.call(wire.Describe(), bp.Info)

    def pull(
        self,
        name: str,
        key: "Key",
        *,
        offer: str | None = None,
        bpp: float | None = None,
        restart: bool = False,
        cut: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> "bp.Result":
        """Fetch, decrypt and verify an object. See `fetch` for the parameters, and `decrypt` for the `options`.

        With `cut`, a file without offers then gets a receipt, by which the relay cuts its copy.
        """
        if cut and (offer not in (None, "exact") or bpp is not None):
            raise UsageError("only a whole file gets a receipt", "leave out the offer and the rate")
        if isinstance(options.get("page"), Iterator):
            options["page"] = list(options["page"])
        guards: dict[str, Any] = {name: options.get(name) for name in ("page", "signer", "max_pixels")}
        guards["page"] = None if cut else guards["page"]  # A receipt measures every page.
        seen: list[Preview] = []
        choices: dict[str, Any] = {"offer": offer, "bpp": bpp, "restart": restart, "preflight": seen.append}
        with self.fetch(name, key, threads=threads, **choices, **guards) as file:
            result = bp.decrypt(file, key, threads=threads, **seen[0].for_decryption, **options)
            file.seek(0)
            if cut and not bp.info(file).offers:
                file.seek(0)
                self.send_receipt(bp.receipt(file, key, threads=threads), name)
        return result

    @contextlib.contextmanager
    def fetch(
        self,
        name: str,
        key: "Key | None",
        *,
        offer: str | None = None,
        bpp: float | None = None,
        page: Selection | None = None,
        restart: bool = False,
        signer: "Signers | None" = None,
        max_pixels: int | None = None,
        threads: int | Flight | None = None,
        progress: Progress | None = None,
        preflight: "Callable[[Preview], object] | None" = None,
    ) -> Iterator[BinaryIO]:
        """Give an object as a temporary file, still encrypted, of which only compressed data crossed the link.

        A file without offers is rebuilt from as few syndrome bits as will do, if its scheme allows, or else downloaded.
        A pull that was interrupted carries on, and so does one whose block raised. One that met a false answer fails
        again, without asking the relay.

        Parameters
        ----------
        offer, bpp
            As for `compress`. By default, all that the relay holds.
        page
            As for `decrypt`, which must be given it too. The file then lacks what those pages do not need.
        restart
            Forget what earlier attempts received.
        signer, max_pixels
            As for `decrypt`. An interactive pull tests them before it asks for anything.
        threads
            A number, or the `Flight` that several calls share.
        preflight
            Is shown the manifest before the rest is fetched, and may raise.
        """
        from blindpress.crypto.signing import trusted_signers
        from blindpress.service.http.client.pulling import Pull  # A sender that only pushes loads no key handling.

        check_types(offer=(offer, str | None), bpp=(bpp, numbers.Real | None))
        if offer is not None and bpp is not None:
            raise UsageError("offer and bpp each choose the cut", "give only one of them")
        subject = wire.Subject(_object_name(name), offer=offer, bpp=None if bpp is None else float(bpp))
        signers = [] if signer is None else trusted_signers(signer)
        flight = threads if isinstance(threads, Flight) else Flight(threads)
        choices = (page, restart, signers, max_pixels, flight, progress, preflight)
        with naming(subject.name), Pull(self._link, self._journals, subject, key, *choices).open() as file:
            yield file

    def _channel(self, name: str) -> contextlib.AbstractContextManager[Channel]:
        return self._link.channel(wire.Subject(_object_name(name)))


def _object_name(name: str) -> str:
    check_types(name=(name, str))
    return wire.check_name(name.removesuffix(names.SUFFIX) + names.SUFFIX)


def _listed(channel: Channel, command: type[wire.List | wire.Watch], prefix: str) -> list[wire.Listed]:
    check_types(prefix=(prefix, str))
    if not prefix.isprintable():
        raise UsageError(f"no object's name begins with {quoted(prefix)}")
    return [wire.Listed(*each) for each in channel.call(command(prefix), _Listing, _MAX_LISTING_BYTES)]


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    while size:
        if not (chunk := file.read(min(size, _CHUNK_BYTES))):
            raise FileAccessError("the file shrank while it was sent", "push it again once it is complete")
        size -= len(chunk)
        yield chunk
