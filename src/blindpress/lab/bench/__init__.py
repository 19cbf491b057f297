"""Sizes and times of the schemes, beside codecs that see the picture."""
