r"""Polar syndromes in segments, each just long enough for a list decoder.

A block of bits :math:`x` has the transform :math:`u = x F^{\otimes \log_2 n} \bmod 2` with
:math:`F = \begin{pmatrix} 1 & 0 \\ 1 & 1 \end{pmatrix}` (Arikan, ISIT 2010, without the bit reversal). The outputs are
cut into segments, and of each segment only the least predictable few are kept. The map is linear and needs no
knowledge of the source; the decoder needs the LLR of every bit, ``32 log2(P(0) / P(1))`` as int16.
"""
