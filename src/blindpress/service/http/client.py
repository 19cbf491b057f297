"""The client of a relay. Only `fetch` and `pull` handle a key, and it never leaves this process."""

import contextlib
import functools
import json
import numbers
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import blindpress as bp
from blindpress.arguments import check_types
from blindpress.container.limits import check_pixel_cap
from blindpress.container.reader import Container
from blindpress.container.receipts import RECEIPT_PREAMBLE
from blindpress.errors import FormatError, TamperedError, UsageError
from blindpress.files import PathLike, Readable, naming, open_input, scratch_file, spool
from blindpress.progress import Progress
from blindpress.service import names, state
from blindpress.service.http import tokens, wire
from blindpress.service.http.journal import open_journal
from blindpress.service.http.link import MAX_JSON_BYTES, Answer, Link, Traffic

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key
    from blindpress.crypto.signing import Signers

_CHUNK_BYTES = 1 << 18
_MAX_LISTING_BYTES = 1 << 30


class Client:
    """Pushes encrypted files to a relay that ``blindpress serve`` runs, and pulls them back compressed.

    A name gets ``.blind`` added if it lacks it. Use the client in a ``with`` block, and from one thread.

    Parameters
    ----------
    url
        Such as ``http://127.0.0.1:8484``.
    token
        The contents of the relay's ``read.token`` or ``write.token``.
    patience_s
        How long to keep trying once a link that worked has dropped.
    journals
        Where unfinished pulls are kept. By default ``$XDG_STATE_HOME/blindpress/pulls``.
    """

    def __init__(self, url: str, token: str, *, patience_s: float = 60, journals: PathLike | None = None) -> None:
        check_types(
            url=(url, str), patience_s=(patience_s, numbers.Real), journals=(journals, str | os.PathLike | None)
        )
        self._link = Link(url, tokens.parse(token, "the argument token"), patience_s)
        self._journals = Path(journals or state.folder() / "pulls")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    @property
    def traffic(self) -> Traffic:
        """The requests and bytes of this client so far."""
        return self._link.traffic

    def push(self, sealed: Readable, name: str, *, force: bool = False) -> wire.Stored:
        """Upload an encrypted file, and return once the relay holds it durably. Anything else is never sent.

        Another file of that name is an error, unless `force` is set.
        """
        with open_input(sealed) as file:
            start = file.tell()
            container = Container(file)
            container.check()
            headers = {"Content-Length": str(container.records.size)}

            def body() -> Iterator[bytes]:
                file.seek(start)
                return iter(functools.partial(file.read, _CHUNK_BYTES), b"")

            return self._json(
                wire.Stored, "PUT", "objects", name, body=body, headers=headers, params={"replace": force}
            )

    def send_receipt(self, receipt: Readable, name: str) -> wire.Stored:
        """Have the relay cut its copy as a receipt lists. This needs the token that may write."""
        with open_input(receipt) as file:
            if not (contents := file.read()).startswith(RECEIPT_PREAMBLE):
                raise FormatError("this is not a blindpress receipt", "give a file that blindpress receipt wrote")
        return self._json(wire.Stored, "POST", "receipts", name, body=lambda: contents)

    def objects(self, prefix: str = "") -> list[wire.Listed]:
        """List the objects whose names begin with `prefix`."""
        lines = self._link.call("GET", "objects", "", _MAX_LISTING_BYTES, params={"prefix": prefix})
        return [self._link.parse(line, wire.Listed) for line in lines.splitlines()]

    def info(self, name: str) -> "bp.Info":
        """Return what the relay says of an object and its offers."""
        return self._json(bp.Info, "GET", "info", name)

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
        guards = {name: options.get(name) for name in ("signer", "max_pixels")}
        with self.fetch(name, key, offer=offer, bpp=bpp, restart=restart, threads=threads, **guards) as file:
            result = bp.decrypt(file, key, threads=threads, **options)
            file.seek(0)
            if cut and not bp.info(file).offers:
                file.seek(0)
                self.send_receipt(bp.receipt(file, key, threads=threads), name)
        return result

    @contextlib.contextmanager
    def fetch(
        self,
        name: str,
        key: "Key",
        *,
        offer: str | None = None,
        bpp: float | None = None,
        restart: bool = False,
        signer: "Signers | None" = None,
        max_pixels: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[BinaryIO]:
        """Give an object as a temporary file, still encrypted, of which only compressed data crossed the link.

        A file without offers is rebuilt from as few syndrome bits as will do, if its scheme allows, or else downloaded.
        A pull that was interrupted carries on. One that met a false answer fails again, without asking the relay.

        Parameters
        ----------
        offer, bpp
            As for `compress`. By default, all that the relay holds.
        restart
            Forget what earlier attempts received.
        signer, max_pixels
            As for `decrypt`. An interactive pull tests them before it asks for anything.
        """
        from blindpress.crypto.signing import trusted_signers
        from blindpress.service.http import transfers  # A sender that only pushes loads no key handling.

        if offer is not None and bpp is not None:
            raise UsageError("offer and bpp each choose the cut", "give only one of them")
        name = _object_name(name)
        signers = [] if signer is None else trusted_signers(signer)
        with scratch_file() as file, spool() as outline, naming(name):
            if bpp is None:
                self._download(outline, "outlines", name, {} if offer in (None, "exact") else {"plain": False}, restart)
            if outline.tell():
                outline.seek(0)
                rebuilding = transfers.Rebuilding(self._link, name, outline, key, signers)
                check_pixel_cap(rebuilding.pixels, max_pixels)
                subject = json.dumps([self._link.url, rebuilding.id.hex(), offer])
                with open_journal(self._journals, subject, restart) as journal, _stopping_for_good():
                    rebuilding.write(file, offer, journal, threads, progress)
            else:
                cut = {option: value for option, value in (("offer", offer), ("bpp", bpp)) if value is not None}
                self._download(file, "objects", name, cut, restart)
            file.seek(0)
            yield file

    def _download(self, file: BinaryIO, route: str, name: str, cut: dict[str, Any], restart: bool) -> None:
        from blindpress.service.http import transfers

        with open_journal(self._journals, json.dumps([self._link.url, route, name, cut]), restart) as journal:
            transfers.download(file, self._link, route, name, cut, journal)

    def _json(self, kind: type[Answer], method: str, route: str, name: str, **options: Any) -> Answer:
        return self._link.parse(self._link.call(method, route, _object_name(name), MAX_JSON_BYTES, **options), kind)


def _object_name(name: str) -> str:
    check_types(name=(name, str))
    return wire.check_name(name.removesuffix(names.SUFFIX) + names.SUFFIX)


@contextlib.contextmanager
def _stopping_for_good() -> Iterator[None]:
    try:
        yield
    except TamperedError as error:
        hint = "fetch the file from another source; each pull with --restart lets this relay watch one more reaction"
        raise TamperedError(error.cause, hint) from None
