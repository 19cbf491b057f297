"""Irregular quasi-cyclic LDPC codes for syndrome coding, and their fixed-point sum-product decoder."""
