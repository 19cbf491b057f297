"""Checks and conversions of the arrays and counts that callers hand in."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blindpress.errors import UsageError

CACHE_LINE_BYTES = 64


def numeric(values: ArrayLike, name: str, *dimensions: int) -> NDArray[Any]:
    """View `values` as an array of numbers with one of the given numbers of dimensions."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UsageError(f"the rows of {name} differ in length", "give a rectangular array") from None
    if array.dtype.kind not in "biufc":
        raise UsageError(f"{name} cannot be read as numbers", "give a dense NumPy array")
    if array.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise UsageError(f"the shape of {name} is {array.shape}", f"give an array with {wanted} dimensions")
    return array


def require_finite(array: NDArray[Any], name: str) -> None:
    if not np.isfinite(array).all():
        raise UsageError(f"there is NaN or infinity in {name}", "remove or replace those values")


def require_count(value: object, name: str, least: int) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"{name} is {value!r}", f"give a whole number, {least} or more")


def working_dtype(*arrays: NDArray[Any]) -> np.dtype[Any]:
    """Choose single precision where it holds the values of all the arrays, and double otherwise."""
    common = np.result_type(np.float32, *arrays)
    if common in (np.float32, np.complex64):
        return common
    return np.dtype(np.complex128 if common.kind == "c" else np.float64)


def unit_length(vectors: NDArray[Any], axis: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Return the vectors along `axis` at length 1, in double precision, and their lengths. Zero stays zero.

    Examples
    --------
    >>> unit_length(np.array([[3e200, 4e200], [0, 0]]), axis=1)[0].tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    scaled = vectors.astype(np.complex128 if vectors.dtype.kind == "c" else np.float64)
    peaks = np.abs(scaled).max(axis, keepdims=True, initial=np.finfo(np.float64).smallest_normal)
    scaled /= peaks  # The squares of the samples themselves could overflow or vanish.
    lengths = np.linalg.norm(scaled, axis=axis, keepdims=True)
    scaled /= np.where(lengths > 0, lengths, 1)
    with np.errstate(over="ignore"):
        lengths = (lengths * peaks).squeeze(axis)
    if np.isinf(lengths).any():
        raise UsageError("the length of an atom or signal overflows double precision", "scale it down")
    return scaled, lengths


def aligned_zeros(rows: int, columns: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return a matrix that starts on a cache line, so that no vector load straddles two."""
    size = rows * columns * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(rows, columns)
