"""The receiver measures the channel's noise, takes off the pad or the mix, and restores the page's size."""

import logging

import numpy as np
from numpy.typing import NDArray

from blindpress import restore as networks
from blindpress.container.page import StoredPage
from blindpress.container.records import checksum, unpack
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import UsageError
from blindpress.native.workers import Workers
from blindpress.restore.bicubic import Floats
from blindpress.restore.pixels import MAX_FLOAT, from_unit
from blindpress.schemes.contract import Restored
from blindpress.schemes.deepnc import mix, pad, references
from blindpress.schemes.deepnc.layout import Layout, Private, read_samples
from blindpress.schemes.deepnc.options import Decrypt


def restore(page: StoredPage, private: bytes, secrets: PageSecrets, options: Decrypt, workers: Workers) -> Restored:
    """Rebuild a page from whatever samples it holds. No tag can vouch for the result."""
    layout, samples = Layout.of(page), read_samples(page)
    sent = unpack(private, Private, "the record of the signal")
    sigma = 0.0
    if checksum(page.sections[0]) != sent.checksum:
        samples -= samples.mean(dtype=np.float64) - sent.mean
        samples.clip(-MAX_FLOAT, MAX_FLOAT, out=samples)
        sigma = pad.estimate_sigma(samples) if layout.variant == "pad" else networks.estimate_sigma(samples)
        logging.getLogger("blindpress").info("the channel added noise with a variance of about %.2g", sigma**2)
    if layout.variant == "pad":
        large = _from_pad(samples, sigma, layout, secrets, options, workers.count)
    else:
        large = _from_mix(samples, sigma, layout, sent, options, workers.count)
    picture = np.ascontiguousarray(large[: page.geometry.height, : page.geometry.width])
    return Restored(picture, layout.offer, exact=False, verified=False)


def _from_pad(
    samples: Floats, sigma: float, layout: Layout, secrets: PageSecrets, options: Decrypt, threads: int
) -> NDArray[np.uint8]:
    if options.denoiser or options.upscaler:
        raise UsageError("this file uses the pad, which one network of its own restores", "drop denoiser and upscaler")
    phasors = pad.demodulate(samples, secrets.keystream(pad.KEYSTREAM_LABEL, pad.BYTES_PER_ANGLE * len(samples)))
    return pad.restore(phasors, sigma, layout, networks.Network.shipped("pad", threads))


def _from_mix(
    samples: Floats, sigma: float, layout: Layout, sent: Private, options: Decrypt, threads: int
) -> NDArray[np.uint8]:
    reference = references.find(options.references, sent.reference_name, sent.reference_digest)
    if sigma:
        samples = networks.denoise(samples, sigma, model=options.denoiser, threads=threads)
    small = mix.unmix(samples, mix.fit_reference(reference, layout.shape), sent.alpha)
    return networks.upscale(from_unit(small), layout.scale, model=options.upscaler, threads=threads)
