"""Fit the rate models of schemes/layered/feedback/rates.py by replaying pulls of the training pages, and write them.

python -m training.relay.rates DATA/train
"""

import argparse
import itertools
import json
from pathlib import Path
from unittest import mock

import numpy as np

from blindpress.codes.polar import rateless
from blindpress.container.page import StoredPage
from blindpress.native.workers import Workers
from blindpress.schemes.layered import relay
from blindpress.schemes.layered.feedback import entropy, rates
from blindpress.schemes.layered.feedback import page as feedback
from blindpress.schemes.layered.feedback.asks import WHOLE, Ask, encode, summary
from training.relay import pages

FRAMING_BYTES = 7  # Of a question and its answer, with their share of a message.

# How far each parameter is moved at a time, if not by 1.
SCALES = {"gap_power": 0.15, "gap": 0.4, "margin_scale": 0.5, "negligible": 0}


class Found(entropy.Entropy):
    """An entropy that also knows the least `need` of its block, in bytes."""


def record(page):
    """Pull a page. Return the parts of each pass, each part's channel, expectations and blocks, and its allowance."""
    sections = list(map(page.cipher.encrypt, page.stages, page.plaintexts))
    stored, observed, divisions, parts, allowance = [each.encode() for each in sections], entropy.observed, [], [], []

    class Recorder(rates.RateEstimator):
        def __init__(self, model, passes, requests):
            super().__init__(model, passes, requests)
            divisions.extend(passes)
            allowance.append(requests)

        def begin(self, channel, expected):
            super().begin(channel, expected)
            parts.append((channel, expected, {}))

        def update(self, block, found):
            super().update(block, found)
            parts[-1][2][block] = entropy.Entropy(*found), found.need

    def measure(llrs, bits):
        found, stream = Found(*observed(llrs, bits)), rateless.stream(bits)
        guess = rateless.CHECK_BYTES + int(1.03 * found.bits * len(bits)) // 8
        found.need = pages.least(lambda end: rateless.decode(llrs, stream[:end]) is not None, guess, 1, len(stream))
        return found

    def exchange(index, question, _):
        data = stored[index]
        return relay.answer(lambda offset, size: data[offset : offset + size], len(data), question({}), {})

    plan = page.plan
    outline = StoredPage(plan.layout.geometry, plan.generation.digest, plan.parameters, list(map(summary, sections)))
    with mock.patch.object(feedback, "RateEstimator", Recorder), mock.patch.object(entropy, "observed", measure):
        feedback.pull(outline, b"", page.secrets, None, exchange, Workers(1))
    return divisions, parts, *allowance


def replay(model, pull):
    """Return the bytes that a pull would send and receive for each byte of information, and its requests."""
    estimator, memory = rates.RateEstimator(model, pull[0], pull[2]), {}
    crossed = information = requests = 0
    sizes = [parts[-1][-1].stop for parts in pull[0] for _ in parts]
    for part, size, (channel, expected, blocks) in zip(itertools.chain(*pull[0]), sizes, pull[1], strict=True):
        estimator.begin(channel, expected)
        waiting, memory = [(slots, 0) for slots in part], memory if part[0].start else {}
        while waiting:
            stuck = []
            for slots, lowest in waiting:
                for block in ((slots, plane) for plane in range(lowest, len(expected))):
                    found, need = blocks[block]
                    if WHOLE != estimator.lengths.get(block, 1) < need:
                        stuck.append(block)
                        break
                    estimator.update(block, found)
                    crossed += estimator.lengths[block] or len(slots) / 8
                    information += found.bits * len(slots) / 8
            if waiting := stuck:
                asked = [
                    Ask(plane * size + slots.start, len(slots), held, estimator.lengths[slots, plane])
                    for (slots, plane), held in estimator.lengthen(stuck).items()
                ]
                crossed, requests = crossed + FRAMING_BYTES + len(encode(sorted(asked), memory)), requests + 1
    return crossed / information, requests


def fit(model, pulls, rounds):
    """Search by an evolution strategy, which averages out the steps that a replay's loss is full of."""

    def loss(logarithms):
        ratios, requests = np.transpose([replay(rates.RateModel(*np.exp(logarithms).tolist()), each) for each in pulls])
        return np.mean(np.log(ratios) + 0.002 * np.maximum(requests - [each[2] for each in pulls], 0))

    centre, random = np.log(model), np.random.default_rng(0)
    scales = [SCALES.get(name, 1) for name in model._fields]
    for step in np.geomspace(0.45, 0.12, rounds):
        tried = centre + step * random.normal(0, scales, (20, len(centre)))
        centre = np.mean(sorted(tried, key=loss)[:5], 0)
    return rates.RateModel(*(float(f"{value:.3g}") for value in np.exp(centre)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    train, models = parser.parse_args().train, json.loads(rates.RATE_MODELS.read_text())
    for name, chosen in ("documents", pages.documents(train, 8)), ("photographs", pages.photographs(train, 9)):
        pulls = list(map(record, chosen))
        model = fit(rates.rate_model(name), pulls, rounds=20)
        models[name] = model._asdict()
        print(name, "bytes for each of information, and requests:", np.mean([replay(model, each) for each in pulls], 0))
    rates.RATE_MODELS.write_text(json.dumps(models, indent=2) + "\n")


if __name__ == "__main__":
    main()
