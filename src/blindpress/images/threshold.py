"""Making a page black and white."""

import numpy as np

from blindpress.images import convert
from blindpress.images.page import Page


def black_and_white(page: Page, level: int) -> Page:
    """Return a one-bit page that is white where the luma, laid on white and scaled to 8 bits, is `level` or more.

    Examples
    --------
    >>> np.asarray(black_and_white(Page(np.array([[[0], [127], [128]]], np.uint8)), 128))
    array([[False, False,  True]])
    """
    grey = convert.as_grey(convert.flattened(page))
    white = Page((grey.samples >= level) * np.uint8(255), grey.info.with_metadata(icc=b""))
    return convert.with_maxval(white, 1)
