"""Measure the ladder of erasure rates from which schemes/layered/guessing.py makes blind cuts, and write it.

python -m training.relay.guesses DATA/train
"""

import argparse
import bisect
from pathlib import Path

import numpy as np

from blindpress.codes.polar import decoder
from blindpress.codes.polar.code import UNMEASURED
from blindpress.codes.polar.design import RAW, guess_lengths, ranking
from blindpress.native.workers import Workers
from blindpress.schemes.layered.blocks import Blocks
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.guessing import CLASSES, GRADED_RATES, TYPICAL, class_of, fullness
from training.relay import pages

# Each rung is a quantile of the pages' needs, and a factor on its odds.
RUNGS = [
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
    grade, needed = decoder.measure(llrs, truth, ranking(), UNMEASURED)
    size = np.array([len(truth)])
    if grade < RAW:
        grade = bisect.bisect(
            range(RAW), False, key=lambda each: all(guess_lengths(size, np.array([each]), UNMEASURED) >= needed)
        )
    return min(GRADED_RATES[grade] / fullness(size)[0], 1)


def needs(page):
    """Return the rate that each class of planes of a page needs, or NaN where it has none."""
    rates = np.full(CLASSES, np.nan)
    walker = PageDecoder(page.plan, page.model, page.cipher.shuffle, Workers(1))
    for stage, plaintext in zip(page.plan.stages, page.plaintexts, strict=True):
        blocks = Blocks(stage, UNMEASURED)
        classes = {
            block: class_of(page.plan.geometry, current, plane)
            for current in stage.passes
            for codeword in range(len(current.codewords))
            for plane, block in enumerate(blocks.of_codeword(current, codeword))
        }

        def watch(block, llrs, truth, classes=classes):
            if index := classes[block]:
                rates[index] = np.fmax(rates[index], least_rate(llrs, truth))

        walker.follow(blocks, plaintext, watch)
    return rates


def ladder(needed):
    """Return the rates of each rung. The first keeps every bit, as do all for a class that no page had."""
    unseen = np.isnan(needed).all(0)
    quantiles = np.nanquantile(np.where(unseen, 1, needed), [quantile for quantile, _ in RUNGS], axis=0)
    rungs = [factor * rate / (1 + (factor - 1) * rate) for rate, (_, factor) in zip(quantiles, RUNGS, strict=True)]
    return np.array([np.ones(CLASSES), *rungs], np.float32)


def chances(needed):
    """Return how often in a thousand each rung decodes a level of a page that was left out of the ladder."""
    failures = [needed[page] > ladder(np.delete(needed, page, 0)) for page in range(len(needed))]
    shares = 1 - np.mean(np.any(failures, axis=(3, 4, 5))[:, :, :3], axis=(0, 2))
    return np.maximum(np.round(1000 * shares).astype(np.int64) - np.arange(len(shares)), 1)  # No two tie.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    train, tables = parser.parse_args().train, {}
    for kind, chosen in ("documents", pages.documents(train, 36)), ("photographs", pages.photographs(train, 36)):
        needed = np.array([needs(page) for page in chosen])
        tables |= {f"{kind}.rates": ladder(needed), f"{kind}.chances": chances(needed)}
        print(kind, tables[f"{kind}.chances"], flush=True)
    np.savez_compressed(TYPICAL, **tables)


if __name__ == "__main__":
    main()
