"""The owner: encrypt the raster, tag what the relay may keep, and measure the offers."""

import msgspec
import numpy as np

from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import ImageError, UsageError
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.mrf.cipher import Private, keystream, tagged_entries, tagged_pixels
from blindpress.schemes.mrf.decoder import fill
from blindpress.schemes.mrf.layout import kept_pixels, levels_of
from blindpress.schemes.mrf.model import model_of, paper_potential, tuned
from blindpress.schemes.mrf.options import Encrypt
from blindpress.schemes.mrf.search import find_lengths
from blindpress.schemes.mrf.sections import WHOLE, Entry, Menu, Parameters, Plan, check_size, share_of, write_sections

_TENTHS = range(WHOLE // 10, WHOLE + 1, WHOLE // 10)


def parameters_for(options: Encrypt) -> tuple[Parameters, bytes]:
    """Return the parameters of a page, and the hash of its model."""
    if options.preset == "tuned":
        return Parameters(options.sampler, options.seed, None), tuned()[0]
    potential = paper_potential(options.delta, options.temperature, options.prior)
    return Parameters(options.sampler, options.seed, potential), b""


def encrypt(raster: Raster, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> EncryptedPage:
    """Encrypt a page. Every tenth of Rd gets a tag, so that a blind cut can be verified too."""
    if raster.depth != 1 or raster.samples.shape[2] != 1:
        raise ImageError(
            "the mrf scheme codes black and white, and the image has more than two tones",
            "pass --threshold 128 to make it black and white, or use the default scheme",
        )
    if offers == "none" and options.rc is not None:
        raise UsageError("rc shapes the offers, and none were asked for", "give --rc to compress instead")
    page = raster.samples[..., 0]
    check_size(page.size)
    parameters, model_name = parameters_for(options)
    model = model_of(parameters, model_name)
    shares = sorted({*_TENTHS, share_of(options.rd)})
    measured = {"none": set(), "exact": {share_of(options.rd), WHOLE}, "all": set(shares)}[offers]
    entries, error_rates, margins = [], {}, secrets if options.lengths == "padded" else None
    for share in shares:  # One at a time, since each search holds a graph of the whole page.
        kept, plan = kept_pixels(parameters, page.shape, share), Plan(share)
        if share in measured:
            plan = Plan(share, find_lengths(levels_of(parameters, kept), model, page, margins, workers, options.rc))
            if share < WHOLE:
                error_rates[plan.name] = float(np.mean(fill(model["fill"], page, kept) != page))
            workers.advance(1 / len(measured))
        entries.append(Entry(plan, secrets.tag(*tagged_pixels(share, page, kept))))
    private = Private(options.threshold is not None, error_rates)
    menu = Menu(tuple(entries), secrets.tag(*tagged_entries(entries)))
    sections = write_sections(menu, page ^ keystream(secrets, *page.shape))
    return EncryptedPage(sections, msgspec.msgpack.encode(parameters), model_name, msgspec.msgpack.encode(private))
