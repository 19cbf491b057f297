"""The owner reduces a page, and hides it with the pad or mixes it with a reference."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.container.records import checksum
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.restore import bicubic
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.deepnc import mix, pad, phases, references
from blindpress.schemes.deepnc.layout import SAMPLE, Parameters, Private
from blindpress.schemes.deepnc.options import Encrypt


def encrypt(raster: Raster, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> EncryptedPage:
    """Turn a page of 8-bit grey or RGB into a signal. It is the only offer, whatever was asked for."""
    small = shrink(raster.samples, options.scale)
    name, digest = b"", b""
    if options.variant == "pad":
        angles = phases.to_angles(small)
        signal = pad.modulate(angles, secrets.keystream(pad.KEYSTREAM_LABEL, pad.BYTES_PER_ANGLE * len(angles)))
    else:
        assert options.references is not None
        draw = int.from_bytes(secrets.keystream("deepnc reference", 8).tobytes(), "little")
        name, reference = references.choose(options.references, draw)
        digest = references.digest(reference)
        signal = mix.mix(small, mix.fit_reference(reference, small.shape), options.alpha)
    section = signal.astype(SAMPLE).tobytes()
    private = Private(float(signal.mean(dtype=np.float64)), checksum(section), options.alpha, name, digest)
    return EncryptedPage(
        [section],
        parameters=msgspec.msgpack.encode(Parameters(options.variant, options.scale)),
        private=msgspec.msgpack.encode(private),
    )


def shrink(picture: NDArray[np.uint8], scale: int) -> bicubic.Floats:
    """Return the small picture that both variants send, with values from 0 to 1."""
    return bicubic.reduce(picture, scale).clip(0, 255) / 255
