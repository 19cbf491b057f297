"""NumPy's ``.npy``. Its last axis is taken for channels if it is short, and any before the picture's own for pages."""

import math
from typing import BinaryIO

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.formats.contract import Account, Contents, stray_bytes
from blindpress.images.formats.frames import Frames
from blindpress.images.info import FileInfo, PageInfo

_TRANSPOSED = 5


def read(file: BinaryIO) -> Contents:
    major = np.lib.format.read_magic(file)[0]
    header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, columns_first, dtype = header(file)
    if len(shape) < 2 or dtype.kind not in "biuf":
        raise ImageError(f"an array of {dtype} in shape {shape} is no picture", "give numbers with two axes or more")
    axes = shape[::-1] if columns_first else shape
    has_channels = len(axes) > 2 and (axes[-1] <= 4 or axes[-1] < min(axes[-3:-1]))
    *stack, height, width, channels = axes if has_channels else (*axes, 1)
    info = PageInfo(65535, orientation=_TRANSPOSED if columns_first else 1)
    frames = Frames(file, file.tell(), math.prod(stack), (height, width, channels), dtype, info)
    extras = [
        *(["the shape of the array"] if frames.page_count > 1 else []),
        *stray_bytes(file.seek(0, 2) - frames.end),
    ]
    account = Account(extras, "its samples would not shrink")
    return Contents(
        FileInfo(format="npy", restore_as="tiff"), frames.page_count, frames.page, lambda: account, frames.span
    )
