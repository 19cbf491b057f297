"""What a relay can make of a page of the mrf scheme, without the key."""

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import StoredPage
from blindpress.schemes.mrf.sections import Menu, read_bits, read_page


def stored_bits(page: StoredPage) -> NDArray[np.uint8]:
    """Return the ciphertext, or the doped bits and checks that are left of it."""
    return read_bits(page, read_page(page)[1])


def as_sent(page: StoredPage) -> NDArray[np.bool_]:
    """Lay out the ciphertext of a page that is not yet compressed, in shape (height, width)."""
    return stored_bits(page).reshape(page.geometry.height, page.geometry.width) != 0


def offered_bits(page: StoredPage) -> list[int]:
    """Return every length that the owner offers, on a page that is not yet compressed."""
    menu = read_page(page)[1]
    assert isinstance(menu, Menu)
    return [length.bits for entry in menu.entries for length in entry.plan.lengths]
