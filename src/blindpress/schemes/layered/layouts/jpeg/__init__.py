"""The quantised coefficients of a JPEG picture, from low frequencies to high."""
