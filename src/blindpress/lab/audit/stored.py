"""An encrypted file, opened without the key."""

import io

from blindpress.container.page import StoredPage
from blindpress.container.reader import Container


def first_page(sealed: bytes) -> StoredPage:
    """Return the first page of an encrypted file, as the relay sees it."""
    return next(iter(Container(io.BytesIO(sealed)).pages()))[1]
