"""Measure the tiers of erasure rates from which schemes/layered/blind.py makes blind cuts, and write them.

python -m training.relay.guesses DATA/train
"""

import argparse
import bisect
from pathlib import Path

import numpy as np

from blindpress.codes.polar import decoder
from blindpress.codes.polar.code import BLIND
from blindpress.codes.polar.design import UNCODED, guess_lengths, ranking
from blindpress.native.workers import Workers
from blindpress.schemes.layered.blind import GRADED_RATES, TYPICAL, fullness
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layouts.pyramid.layout import RATE_CLASSES
from training.relay import pages

# Each tier is a quantile of the pages' needs, and a factor on its odds.
TIERS = [
    (1, 2),
    (1, 1.2),
    (0.95, 1.2),
    (0.9, 1.2),
    (0.8, 1.2),
    (0.7, 1.2),
    (0.55, 1.2),
    (0.4, 1.2),
    (0.2, 1.2),
    (0.05, 1),
]


def least_rate(llrs, truth):
    """Return the lowest erasure rate whose guessed lengths suffice for every segment of a block."""
    grade, needed = decoder.measure(llrs, truth, ranking(), BLIND, 0)
    size = np.array([len(truth)])
    if grade < UNCODED:
        grade = bisect.bisect(
            range(UNCODED), False, key=lambda each: all(guess_lengths(size, np.array([each]), BLIND) >= needed)
        )
    return min(GRADED_RATES[grade] / fullness(size)[0], 1)


def needs(page):
    """Return the rate that each class of planes of a page needs, or NaN where it has none."""
    rates = np.full(RATE_CLASSES, np.nan)
    walker = PageDecoder(page.plan, page.cipher.shuffle, Workers(1))
    for stage, plaintext in zip(page.stages, page.plaintexts, strict=True):
        classes = {
            start + plane * current.size + slots.start: page.plan.layout.rate_class(current, plane)
            for current, start in stage.starts()
            for plane in range(current.planes)
            for slots in current.codewords
        }

        def watch(start, llrs, truth, classes=classes):
            if index := classes[start]:
                rates[index] = np.fmax(rates[index], least_rate(llrs, truth))

        walker.follow(stage, plaintext, watch)
    return rates


def tiers_of(needed):
    """Return the rates of each tier. The first keeps every bit, as do all for a class that no page had."""
    unseen = np.isnan(needed).all(0)
    quantiles = np.nanquantile(np.where(unseen, 1, needed), [quantile for quantile, _ in TIERS], axis=0)
    tiers = [factor * rate / (1 + (factor - 1) * rate) for rate, (_, factor) in zip(quantiles, TIERS, strict=True)]
    return np.array([np.ones(RATE_CLASSES), *tiers], np.float32)


def chances(needed):
    """Return how often in a thousand each tier decodes a level of a page that was left out of the tiers."""
    failures = [needed[page] > tiers_of(np.delete(needed, page, 0)) for page in range(len(needed))]
    shares = 1 - np.mean(np.any(failures, axis=(3, 4, 5))[:, :, :3], axis=(0, 2))
    return np.maximum(np.round(1000 * shares).astype(np.int64) - np.arange(len(shares)), 1)  # No two tie.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    train, tables = parser.parse_args().train, {}
    for kind, chosen in ("documents", pages.documents(train, 36)), ("photographs", pages.photographs(train, 36)):
        needed = np.array([needs(page) for page in chosen])
        tables |= {f"{kind}.rates": tiers_of(needed), f"{kind}.chances": chances(needed)}
        print(kind, tables[f"{kind}.chances"], flush=True)
    np.savez_compressed(TYPICAL, **tables)


if __name__ == "__main__":
    main()
