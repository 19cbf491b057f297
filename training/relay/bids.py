"""Fit the habits in schemes/layered/pull/bidding.py, by replaying pulls of the training pages.

python -m training.relay.bids DATA/train
"""

import argparse
import itertools
from pathlib import Path
from unittest import mock

import numpy as np

from blindpress.codes.polar import rateless
from blindpress.native.workers import Workers
from blindpress.schemes.layered.pull import bidding, haggle, inquiry
from blindpress.schemes.layered.pull.asks import answer, summary
from blindpress.schemes.layered.pull.surprise import Surprise, surprise
from training.relay import pages


class Found(Surprise):
    """A surprise that also knows the least `need` of its block, in bytes."""


def record(page):
    """Pull a page. Return the cut of each pass, and for each part its channel, expectations and blocks."""
    sections = list(map(page.cipher.encrypt, page.plan.stages, page.plaintexts))
    cuts, parts = [], []

    class Recorder(bidding.Bidder):
        def __init__(self, habits, passes):
            super().__init__(habits, passes)
            cuts.extend(passes)

        def begin(self, channel, expected):
            super().begin(channel, expected)
            parts.append((channel, expected, {}))

        def settle(self, block, found):
            super().settle(block, found)
            parts[-1][2][block] = Surprise(*found), found.need

    def measure(llrs, bits):
        found, stream = Found(*surprise(llrs, bits)), rateless.stream(bits)
        guess = rateless.CHECK_BYTES + int(1.03 * found.bits * len(bits)) // 8
        found.need = pages.least(lambda end: rateless.decode(llrs, stream[:end]) is not None, guess, 1, len(stream))
        return found

    def ask(index, asks):
        data = sections[index].ciphertext
        return [answer(lambda offset, size: data[offset : offset + size], len(data), [each]) for each in asks]

    with mock.patch.object(inquiry, "Bidder", Recorder), mock.patch.object(haggle, "surprise", measure):
        puller = inquiry.Inquiry(page.plan, len(sections), page.model, page.secrets, Workers(1))
        list(puller.sections(list(map(summary, sections)), ask))
    return cuts, parts


def replay(habits, pull):
    """Return the bytes that a pull would receive for each byte of information, and its requests."""
    bidder = bidding.Bidder(habits, pull[0])
    received = information = requests = 0
    for part, (channel, expected, blocks) in zip(itertools.chain(*pull[0]), pull[1], strict=True):
        bidder.begin(channel, expected)
        first = min(blocks)[0]
        waiting = [(first + number, 0) for number in range(len(part))]
        while waiting:
            stuck = []
            for codeword, lowest in waiting:
                size = len(part[codeword - first])
                for block in ((codeword, plane) for plane in range(lowest, len(expected))):
                    found, need = blocks[block]
                    if bidding.RAW != bidder.lengths.get(block, 1) < need:
                        stuck.append(block)
                        break
                    bidder.settle(block, found)
                    received += bidder.lengths[block] or size / 8
                    information += found.bits * size / 8
            if waiting := stuck:
                bidder.bid(stuck)
                requests += 1
    return received / information, requests


def fit(habits, pulls, generations):
    """Search by an evolution strategy, which averages out the steps that a replay's loss is full of."""

    def loss(logarithms):
        ratios, requests = np.transpose([replay(bidding.Habits(*np.exp(logarithms).tolist()), each) for each in pulls])
        return np.mean(np.log(ratios) + 0.002 * np.maximum(requests - bidding.REQUESTS_PER_PAGE, 0))

    centre, random = np.log(habits), np.random.default_rng(0)
    scales = [{"gap_power": 0.15, "gap": 0.4, "caution": 0.5}.get(name, 1) for name in habits._fields]
    for step in np.geomspace(0.45, 0.12, generations):
        tried = centre + step * random.normal(0, scales, (20, len(centre)))
        centre = np.mean(sorted(tried, key=loss)[:5], 0)
    return bidding.Habits(*(float(f"{value:.3g}") for value in np.exp(centre)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    train = parser.parse_args().train
    for name, chosen in ("DOCUMENTS", pages.documents(train, 8)), ("PHOTOGRAPHS", pages.photographs(train, 10)):
        pulls = list(map(record, chosen))
        habits = fit(getattr(bidding, name), pulls, generations=24)
        print(f"{name} = Habits{tuple(habits)}")
        print("  bytes for each of information, and requests:", np.mean([replay(habits, each) for each in pulls], 0))


if __name__ == "__main__":
    main()
