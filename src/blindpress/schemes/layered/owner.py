"""The owner's side of the layered scheme."""

import logging

from blindpress.container.page import Geometry
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered import catalogue
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.efforts import EFFORTS
from blindpress.schemes.layered.layout import is_document
from blindpress.schemes.layered.options import Encrypt
from blindpress.schemes.layered.plan import Plan

log = logging.getLogger("blindpress")


def encrypt(raster: Raster, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> EncryptedPage:
    height, width, channels = raster.samples.shape
    plan = Plan(Geometry(height, width, channels, raster.depth), EFFORTS[options.effort])
    if offers == "all" and not (is_document(plan.geometry) or raster.indexed):
        from blindpress.schemes.layered.wavelet import offers as lossy

        if sealed := lossy.encrypt(raster, plan.effort, secrets, workers):
            return sealed
        log.info("a page is too small, plain or noisy for lossy offers, so it offers only lower resolutions")
    model, cipher = catalogue.current(plan.model_name), Cipher(plan.stages, secrets)
    plaintexts = [cipher.plaintext(stage, raster.samples) for stage in plan.stages]
    sections = [cipher.encrypt(*pair) for pair in zip(plan.stages, plaintexts, strict=True)]
    if offers != "none":
        from blindpress.schemes.layered.decoder import PageDecoder  # A sender that only encrypts loads no model.

        decoder = PageDecoder(plan, model, cipher.shuffle, workers)
        for index, stage in enumerate(plan.stages):
            lengths = decoder.measure(stage, plaintexts[index])
            sections[index] = sections[index].measured(lengths.encoded, lengths.cut_bytes)
    return EncryptedPage([section.encode() for section in sections], plan.parameters, model)
