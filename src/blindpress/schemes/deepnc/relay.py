"""The relay forwards a deepnc page as it is: the owner has already made it small."""

import logging
from collections.abc import Sequence

from blindpress.container.page import StoredPage
from blindpress.errors import OfferError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Offer, Options
from blindpress.schemes.deepnc.layout import Layout


def offers(page: StoredPage) -> list[Offer]:
    return [Offer(Layout.of(page).offer, [len(page.sections[0])])]


def cut(page: StoredPage, request: Cut, options: Options, workers: Workers) -> Sequence[bytes]:
    reason = f"a deepnc file is already small: encrypt reduced each side {Layout.of(page).scale} times"
    if request.max_bytes is not None and request.max_bytes < len(page.sections[0]):
        raise OfferError(f"{reason}, and no sample can be dropped", "encrypt again with a larger --scale")
    logging.getLogger("blindpress").info("%s, so it is passed on unchanged", reason)
    return page.sections
