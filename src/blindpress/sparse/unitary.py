"""Random unitary transforms, drawn uniformly from random bytes."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from blindpress.errors import UsageError
from blindpress.sparse.arrays import require_count

_WORD_BYTES = 8


def unitary_bytes(size: int, dtype: DTypeLike = np.float64) -> int:
    """Count the random bytes that one `size` by `size` transform of this `dtype` takes."""
    require_count(size, "the size of a transform", 1)
    if np.dtype(dtype).kind not in "fc":
        raise UsageError(f"a transform cannot be of type {np.dtype(dtype)}", "give a floating or complex type")
    normal_pairs = size * size if np.dtype(dtype).kind == "c" else math.ceil(size * size / 2)
    return 2 * _WORD_BYTES * normal_pairs


def random_unitary(
    random_bytes: bytes | NDArray[np.uint8], size: int, *, count: int | None = None, dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    r"""Turn keystream into a matrix with :math:`Q^* Q = I`, uniform (Haar) among all such matrices.

    Pairs of little-endian 64-bit words become pairs of normal numbers by the Box-Muller method. They fill a
    matrix row by row, whose columns are then orthonormalised in order, as by Gram and Schmidt.

    Parameters
    ----------
    random_bytes : bytes or ndarray of uint8
        Exactly ``unitary_bytes(size, dtype)`` for each transform. They are its key.
    size : int
        The length of the signals.
    count : int, optional
        Draw this many independent transforms, such as one for each patch.
    dtype : dtype
        A real type gives an orthogonal matrix, and a complex type a unitary one.

    Returns
    -------
    ndarray, shape (size, size) or (count, size, size)

    Examples
    --------
    >>> import secrets
    >>> rotation = random_unitary(secrets.token_bytes(unitary_bytes(4)), 4)
    >>> np.allclose(rotation.T @ rotation, np.eye(4))
    True
    """
    matrices = 1 if count is None else count
    require_count(matrices, "the count of transforms", 1)
    try:
        stream = memoryview(random_bytes).tobytes()  # type: ignore[arg-type]  # `bytes` would take a count, for zeros.
    except TypeError:
        raise UsageError("the random bytes are not bytes", "give a secret stream, such as token_bytes makes") from None
    needed = matrices * unitary_bytes(size, dtype)
    if len(stream) != needed:
        raise UsageError(f"there are {len(stream):,} random bytes", f"give {needed:,}, as unitary_bytes counts them")
    uniform = ((np.frombuffer(stream, "<u8") >> 12) + 0.5).reshape(matrices, -1, 2) / 2**52
    normal = np.sqrt(-2 * np.log(uniform[..., 0])) * np.exp(2j * np.pi * uniform[..., 1])
    if np.dtype(dtype).kind == "f":
        normal = normal.view(np.float64)[:, : size * size]
    basis, triangle = np.linalg.qr(normal.reshape(matrices, size, size))
    # LAPACK's choice of signs would bias the result; Gram-Schmidt's positive diagonal does not.
    basis *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None, :]
    return (basis[0] if count is None else basis).astype(dtype)
