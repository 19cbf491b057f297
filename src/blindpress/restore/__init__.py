"""Denoising and super-resolution by compact networks, or by any ONNX file of the same form."""

from blindpress.restore.network import Network
from blindpress.restore.noise import estimate_sigma
from blindpress.restore.operations import denoise, upscale

__all__ = ["Network", "denoise", "estimate_sigma", "upscale"]
