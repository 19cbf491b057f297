"""The layout behind ``--offers all``: wavelet coefficients, refined plane by plane. See docs/spec/wavelet.md."""
