"""docs/spec/models.md, Networks."""

import functools
import itertools

import numpy as np

from .integers import bitlen, clip, product, sigmoid


class Layer:
    def __init__(self, weights):
        self.weights, self.fine, self.momentum, self.size = weights, weights << 10, 0, 0

    def update(self, inputs, errors, rate):
        d = clip(product(inputs.T, errors), 2**28)
        self.momentum = self.momentum + ((d - self.momentum) >> 2)
        self.size = np.maximum(self.size + ((abs(d) - self.size) >> 5), abs(self.momentum))
        change = (((self.momentum << (30 - bitlen(self.size | 4096))) >> 22) * rate + 128) >> 8
        self.fine = clip(self.fine - change, 32767 << 10)
        self.weights = (self.fine + 512) >> 10


def multiply(rows, weights):
    return clip(product(rows, weights, 2048) >> 12, 8191)


class Network:
    def __init__(self, model, name, rate):
        names = itertools.takewhile(model.__contains__, (f"{name}.{d}" for d in itertools.count()))
        self.layers, self.rate = [Layer(model[each]) for each in names], rate

    def run(self, inputs):
        """The inputs of each layer, then the outputs."""
        rows = [inputs]
        for layer in self.layers[:-1]:
            rows.append(np.maximum(multiply(rows[-1], layer.weights), 0))
        return [*rows, multiply(rows[-1], self.layers[-1].weights)]

    def step(self, inputs, judge):
        """Learn from 256 samples. `judge` gives the errors of the first few outputs."""
        *rows, outputs = self.run(inputs)
        errors = judge(outputs)
        errors = np.pad(errors, [(0, 0), (0, outputs.shape[1] - errors.shape[1])])
        for layer, seen in zip(reversed(self.layers), reversed(rows), strict=True):
            before = np.where(seen, multiply(errors, layer.weights.T), 0)
            layer.update(seen, errors, self.rate)
            errors = before

    def plan(self, inputs, drawn, judge):
        """The steps, not yet taken, for some rows of the inputs. `judge` takes a step's rows and its outputs."""
        runs, count = drawn.reshape(-1, 16), len(drawn) // 256
        steps = [runs[s::count].ravel() for s in range(count)]
        return [functools.partial(self.step, inputs[rows], functools.partial(judge, rows)) for rows in steps]


def count_training(p, settings):
    return min(p // settings.subsampling, settings.most_samples) // 256 * 256


def plan_for_bits(network, inputs, llrs, truths, settings):
    """The steps, not yet taken, of a network whose `llrs` were in favour of `truths`."""
    miss = np.minimum(sigmoid(-8 * np.where(truths, llrs, -llrs)), 256) + 1
    k = count_training(len(miss), settings)
    drawn = np.searchsorted(k * np.cumsum(miss), np.arange(k) * miss.sum(), "right")

    def judge(rows, outputs):
        return clip(((sigmoid(outputs[:, 0]) - 1024 * truths[rows]) * (4096 // miss[rows])) >> 4, 2048)[:, None]

    return network.plan(inputs, drawn, judge)
