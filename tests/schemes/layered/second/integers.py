"""The integer arithmetic of the specification, on arrays of int64."""

import numpy as np

WORD = 2**32 - 1


def bitlen(x):
    return np.frexp(x)[1].astype(np.int64)  # exact below 2^53


def clip(x, most):
    return np.clip(x, -most, most)


def signed(x, bits):
    half = 1 << (bits - 1)
    return (x + half) % (2 * half) - half


def product(a, b, plus=0):
    """The matrix product, wrapped at 32 bits. Its sums stay below 2^53, so floating point is exact."""
    return signed((a.astype(float) @ b.astype(float)).astype(np.int64) + plus, 32)


def log2(x):
    e = bitlen(x) - 1
    f = ((x << (30 - e)) >> 15) % 2**15
    return 256 * e + ((f + ((((f * (2**15 - f)) >> 15) * 89) >> 8) + 64) >> 7)


def exp2(x):
    f = x % 256
    return (2**30 + f * 2**22 - 5620 * f * (256 - f)) >> np.minimum(30 - (x >> 8), 31)


def sigmoid(x):
    z = np.minimum(x, 3072)
    return exp2(z + 6656 - log2(exp2(z + 4096) + 65536))
