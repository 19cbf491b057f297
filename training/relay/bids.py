"""Fit the habits in schemes/layered/bidding.py, by replaying pulls of the training pages.

python -m training.relay.bids DATA/train
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np

from blindpress.codes.polar import rateless
from blindpress.native.workers import Workers
from blindpress.schemes.layered import bidding, inquiry
from blindpress.schemes.layered.asks import answer, seal
from training.relay import pages


def record(page):
    """Pull a page. Return for each pass its channel, parts, expectations, and each block's surprise and need."""
    sections = list(map(page.cipher.encrypt, page.plan.stages, page.plaintexts))
    passes, surprise_of = [], inquiry.surprise

    class Recorder(bidding.Bidder):
        def __init__(self, habits, parts):
            super().__init__(habits, parts)
            self.parts = parts

        def begin(self, channel, expected):
            passes.append((channel, self.parts[len(passes)], expected, []))
            super().begin(channel, expected)

    def surprise(llrs, found):
        cost, stream = surprise_of(llrs, found), rateless.stream(found)
        guess = rateless.CHECK_BYTES + int(cost.bits + 3 * cost.variance**0.5) // 8
        need = pages.least(lambda length: rateless.decode(llrs, stream[:length]) is not None, guess, 1, len(stream))
        passes[-1][3].append((cost, need))
        return cost

    def ask(index, asks):
        data = sections[index].ciphertext
        return [answer(lambda offset, size: data[offset : offset + size], len(data), [each]) for each in asks]

    with mock.patch.multiple(inquiry, Bidder=Recorder, surprise=surprise):
        puller = inquiry.Inquiry(page.plan, len(sections), page.model, page.secrets, Workers(1))
        list(puller.sections(list(map(seal, sections)), ask))
    return passes


def replay(habits, passes):
    """Return the bytes that a pull would receive for each byte of information, and its requests."""
    bidder = bidding.Bidder(habits, [parts for _, parts, _, _ in passes])
    received = information = requests = 0
    for channel, parts, expected, blocks in passes:
        sizes = [len(codeword) for part in parts for codeword in part]
        bidder.begin(channel, expected)
        for number, (surprise, need) in enumerate(blocks):
            block = divmod(number, len(expected))
            while bidding.RAW != bidder.lengths.get(block, 1) < need:
                bidder.bid(*block)
                requests += 1
            bidder.settle(*block, surprise)
            received += bidder.lengths[block] or sizes[block[0]] / 8
            information += surprise.bits / 8
    return received / information, requests


def fit(habits, pulls, rounds):
    """Search one coordinate at a time, with ever shorter steps."""

    def loss(habits):
        ratios, requests = np.transpose([replay(habits, passes) for passes in pulls])
        return np.mean(np.log(ratios) + 0.002 * np.maximum(requests - bidding.REQUESTS_PER_PAGE, 0))

    best = loss(habits)
    for factor in np.geomspace(1.5, 1.1, rounds):
        for name in habits._fields:
            for step in factor, 1 / factor:
                step **= 0.2 if name == "gap_power" else 1
                while (
                    tried := loss(moved := habits._replace(**{name: float(f"{getattr(habits, name) * step:.3g}")}))
                ) < best - 2e-5:
                    habits, best = moved, tried
    return habits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    train = parser.parse_args().train
    for name, chosen in ("DOCUMENTS", pages.documents(train, 12)), ("PHOTOGRAPHS", pages.photographs(train, 12)):
        pulls = list(map(record, chosen))
        habits = fit(getattr(bidding, name), pulls, rounds=3)
        print(f"{name} = Habits{tuple(habits)}")
        print("  bytes for each of information, and requests:", np.mean([replay(habits, each) for each in pulls], 0))


if __name__ == "__main__":
    main()
