"""A scan as the kernels take it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import inline

END_OF_BLOCK, SIXTEEN_ZEROS = 0x00, 0xF0


class Order(NamedTuple):
    """The `mcus` of a scan, in rows of `columns` and in restart intervals of `interval`. The rest is as in a `Scan`.

    Attributes
    ----------
    units : ndarray of int64, shape (blocks in an MCU, 4)
        For each block of the first MCU: its number, what to add for each row and for each column of MCUs, and the place
        of its component in the scan.
    """

    units: NDArray[np.int64]
    mcus: int
    columns: int
    interval: int
    first: int
    last: int
    low: int
    refining: bool

    @property
    def intervals(self) -> int:
        return -(-self.mcus // self.interval)


@inline
def block_at(order: Order, mcu: int, unit: int) -> Any:
    """Return the number of a block of an MCU."""
    row, column = np.uint32(mcu) // np.uint32(order.columns), np.uint32(mcu) % np.uint32(order.columns)
    return order.units[unit, 0] + np.int64(row) * order.units[unit, 1] + np.int64(column) * order.units[unit, 2]
