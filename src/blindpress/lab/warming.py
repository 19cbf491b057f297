"""Small jobs that, between them, call every kernel with every type of argument that it can get."""

import functools
import io
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.container.page import StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.images.spans import rfc1951
from blindpress.lab import samples
from blindpress.lab.pictures import saved
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Question
from blindpress.schemes.layered import owner, receiver, relay
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.options import Effort, Encrypt
from blindpress.schemes.layered.shuffle import FisherYates, members_of

_EFFORTS = get_args(Effort)


def _page() -> Any:
    return samples.document(400, 480)


def _photographs() -> list[Any]:
    colour = samples.photograph(128, 160, colour=True)
    deep = colour.astype(np.uint16) * 251 + colour[..., ::-1]
    return [colour, colour[..., 1], deep, deep[..., 1]]


def _round_trip(source: Any, cuts: tuple[dict[str, Any], ...] = ({},), **options: Any) -> None:
    sealed = bp.encrypt(source, key := bp.Key.generate(), **options)
    for cut in cuts:
        np.asarray(bp.decrypt(bp.compress(sealed, **cut), key))


def _documents() -> None:
    for effort in _EFFORTS:
        _round_trip(_page(), ({}, {"offer": "rough"}), effort=effort)
    _round_trip(
        np.pad(_page(), ((0, 624), (0, 32)), "wrap"), ({"offer": "rough"},)
    )  # This is large enough for stripes.


def _exact_photographs() -> None:
    for picture, effort in zip(_photographs(), (*_EFFORTS, "fast"), strict=True):
        _round_trip(picture, effort=effort)


def _shuffles() -> None:
    """These serve only files of version 1, and pages of over 16 megapixels."""
    members_of(FisherYates(functools.partial(PageSecrets(bytes(32)).keystream, "shuffle"), 2).slots(2), 0, 1)


def _lossy_photographs() -> None:
    for picture, effort in zip(_photographs(), (*_EFFORTS, "fast"), strict=True):
        _round_trip(picture, ({}, {"bpp": 2}), offers="all", effort=effort)
    _round_trip(_photographs()[2][:1], offers="all")  # A view of one row is contiguous, and so of another type.


def _files() -> None:
    key, page = bp.Key.generate(), Image.fromarray(_page())
    for coding in "group3", "group4":
        bp.verify(bp.encrypt(io.BytesIO(saved(page, "TIFF", compression=coding)), key, offers="none"), key)
    photograph = Image.fromarray(samples.photograph(256, 256, colour=True))
    rfc1951.put_together(*rfc1951.take_apart(zlib.compress(text := b"a match " * 9, wbits=-15), text), text)
    progressive, grey = saved(photograph, "JPEG", quality=95, progressive=True), saved(photograph.convert("L"), "JPEG")
    for source, effort, offers in *((progressive, each, "all") for each in _EFFORTS), (grey, "fast", "exact"):
        sealed = bp.encrypt(io.BytesIO(source), key, effort=effort, offers=offers)
        bp.verify(bp.compress(sealed), key)
        for offer in bp.info(sealed).offers[:-1] if effort == "fast" else ():
            np.asarray(bp.decrypt(bp.compress(sealed, offer=offer.name), key))


def _unmeasured() -> None:
    key = bp.Key.generate()
    for picture, depth, bpp in (_page(), 1, 0.7), (_photographs()[0], 8, 18):
        sealed = bp.encrypt(picture, key, offers="none")
        bp.decrypt(bp.compress(sealed, receipt=bp.receipt(sealed, key)), key)
        bp.decrypt(bp.compress(sealed, bpp=bpp), key)
        _pull(Raster(np.atleast_3d(picture).astype(np.uint8), depth))


def _pull(raster: Raster) -> None:
    secrets, workers = PageSecrets(bytes(32)), Workers(1)
    sealed = owner.encrypt(raster, secrets, "none", Encrypt(), workers)
    page = StoredPage(geometry_of(raster), sealed.model, sealed.parameters, sealed.sections)

    def exchange(index: int, question: Question, _: int) -> bytes:
        section = page.sections[index]
        return relay.answer(lambda offset, count: section[offset : offset + count], len(section), question({}), {})

    receiver.pull(replace(page, sections=relay.outline(page)), sealed.private, secrets, None, exchange, workers)


def _mrf() -> None:
    for preset in "paper", "tuned":
        _round_trip(_page()[:140, :160], ({}, {"rd": 0.9}), scheme="mrf", preset=preset, rd=0.9)


def _sparse() -> None:
    for dtype in np.float32, np.float64:
        signals = np.random.default_rng(0).standard_normal((200, 16)).astype(dtype)
        for learner in bp.sparse.KSVD, bp.sparse.MOD:
            learner(20, sparsity=2, max_iter=2).fit_transform(signals)
    _round_trip(_photographs()[0], ({"bpp": 2}, {"sparsity": 3}), scheme="sparse", allow_leakage=True)


STEPS: dict[str, Callable[[], None]] = {
    "documents": _documents,
    "photographs": _exact_photographs,
    "lossy offers": _lossy_photographs,
    "old files and large pages": _shuffles,
    "fax and JPEG files": _files,
    "receipts, blind cuts and pulls": _unmeasured,
    "the mrf scheme": _mrf,
    "sparse coding": _sparse,
}
