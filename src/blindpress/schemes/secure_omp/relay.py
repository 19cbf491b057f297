"""The relay runs the pursuit on rotated patches, which gives the coefficients of the plain ones."""

from collections.abc import Sequence

from blindpress.container.page import StoredPage
from blindpress.errors import OfferError, needing_extra
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Offer
from blindpress.schemes.secure_omp.layout import Layout, Sections
from blindpress.schemes.secure_omp.options import Compress


def offers(page: StoredPage) -> list[Offer]:
    """List nothing: the owner cannot vouch for what the pursuit will choose."""
    return []


def cut(page: StoredPage, request: Cut, options: Compress, workers: Workers) -> Sequence[bytes]:
    """Code the page to the options' sparsity or tolerance, to the request's size, or to whichever comes first."""
    with needing_extra("this scheme", "papers"):
        from blindpress.schemes.secure_omp.encoder import Encoder  # `info` needs neither Numba nor SciPy.

    layout, coding, sections = Layout.read(page)
    stops = (options.sparsity, options.tolerance)
    if coding:
        sections = sections._replace(dictionary=b"") if options.drop_dictionary else sections
        if stops in ((None, None), (coding.sparsity, coding.tolerance)) and _fits(sections, request):
            return sections
        raise OfferError("the page is already compressed, to other settings", "start from the file that encrypt wrote")
    if request.max_bytes is None and stops == (None, None):
        raise OfferError("the sparse scheme is lossy and has no default size", "give --bpp, --sparsity or --tolerance")
    encoder = Encoder(layout, sections, options, workers)
    if stops != (None, None) and _fits(sections := encoder.by_options(), request):
        return sections
    assert request.max_bytes is not None
    sections = encoder.by_size(request.max_bytes)
    if sections.dictionary and not _fits(sections, request):
        raise OfferError(
            f"the owner's dictionary takes {len(sections.dictionary):,} bytes, which leaves the picture no room",
            "allow more, or pass --drop-dictionary and give decrypt the same --dictionary as encrypt",
        )
    return sections


def _fits(sections: Sections, request: Cut) -> bool:
    return request.max_bytes is None or sections.cost() <= request.max_bytes
