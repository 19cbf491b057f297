"""JPEG (ITU-T T.81) as quantised coefficients: taking a stream apart, rebuilding its very bytes, and showing it."""
