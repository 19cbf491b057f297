"""How many bits the receiver asks for, when each request costs a round trip and each spare bit is wasted.

The codewords of a pass are random samples of it, so what one of them cost predicts the next: a Kalman filter follows
each plane, starting from the model's own expectation. The margin on top is set by a price in bits for one request,
which rises as the page's allowance of requests runs down. Nothing here decides whether a decode is right.
"""

import collections
import functools
import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from blindpress.codes.polar.rateless import CHECK_BYTES, stream_bytes
from blindpress.schemes.layered.feedback.asks import WHOLE
from blindpress.schemes.layered.feedback.entropy import Entropy
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Parts

RATE_MODELS = Path(__file__).parents[1] / "trained" / "rate_models.json"

_NOISE_BITS = 1.01  # After a block that cost more for each bit, the next is asked for as it is.

Block = tuple[range, int]
"""The slots of a codeword, and a plane."""


class RateModel(NamedTuple):
    """How the needs of one kind of page behave. ``python -m training.relay.rates`` fits all but the last."""

    gap: float  # This and the next two give what the code needs beyond a block's information: see `_Plane.need`.
    gap_power: float
    gap_variance: float
    scatter: float  # The deviation of that need, in step with the gap.
    slack: float  # More of it, in bits.
    prior_error: float  # How far the context model's expectation errs.
    error_memory: float  # The share of its last error that it repeats.
    trend: float  # How fast samples get cheaper through a pass.
    drift: float  # How far they stray from that.
    model_gain: float  # The share of a change in the context model's expectation that comes true.
    price: float  # A factor on the price of a request.
    lowest_price: float  # What a request costs on the wire, however many are left.
    scarcity_power: float  # By which that follows the scarcity of requests.
    sharing_power: float  # By which it is shared among the codewords that a request serves.
    margin_scale: float  # A factor on the first margin.
    margin_offset: float  # The deviations that are taken off it.
    increment: float  # A factor on each further margin.
    prefetch_backoff: float  # A factor on what is held back from the next part.
    least_growth: float  # A block that has not failed is asked for again only if it should grow by this many bytes.
    negligible: float  # A pass with less than this share of the page's bits is fetched as it is.


@functools.cache
def rate_model(name: str) -> RateModel:
    return RateModel(**json.loads(RATE_MODELS.read_text())[name])


class _Plane:
    """The estimate for one plane of a pass: the information in a sample of the present part."""

    def __init__(self, model: RateModel, expected: Entropy, last: "_Plane | None") -> None:
        self._model, self._expected, last_error = model, expected.bits, (last and last.first_error) or 0
        self._set(*expected)
        self._set(self._rate + model.error_memory * last_error * self._dispersion, expected.variance)
        self._error = (model.prior_error * self._dispersion) ** 2
        self.first_error: float | None = None
        self.is_noise: bool = last is not None and last.is_noise

    def need(self, size: int, age: float = 0) -> tuple[float, float]:
        """Return the mean and the deviation of the outputs that a block needs, once the model is `age` older."""
        model, (rate, error) = self._model, self._aged(age)
        gap = model.gap * size * self._dispersion**model.gap_power
        spread = size**2 * error + size * self._variance + model.scatter * gap**1.5 + model.slack**2
        return size * rate + gap - model.prefetch_backoff * size * math.sqrt(error) * (age > 0), math.sqrt(spread)

    def advance(self, age: float, expected: Entropy) -> None:
        """Move on to the next part."""
        rate, self._error = self._aged(age)
        rate += self._model.model_gain * (expected.bits - self._expected - (rate - self._rate))
        self._expected = expected.bits
        self._set(rate, expected.variance)

    def update(self, size: int, found: Entropy) -> None:
        if self.first_error is None:
            self.first_error = min(max((found.bits - self._expected) / (self._dispersion + 100 / size), -0.5), 0.5)
        self.is_noise = found.bits > _NOISE_BITS
        gain = self._error / (self._error + (found.variance + self._dispersion / 3) / size)
        self._set(self._rate + gain * (found.bits - self._rate), found.variance)
        self._error *= 1 - gain

    def _set(self, rate: float, variance: float) -> None:
        """Errors of every kind scale with the share of bits that are neither nearly certain nor nearly random."""
        self._rate, self._variance = min(max(rate, 0), 1), variance
        erasures = self._rate * (1 - self._rate) + 1e-5
        self._dispersion = erasures * ((variance + 1e-5) / erasures) ** self._model.gap_variance

    def _aged(self, age: float) -> tuple[float, float]:
        rate = max(self._rate - self._model.trend * self._dispersion * age, 0)
        return rate, self._error + (self._model.drift * self._dispersion * age) ** 2


class RateEstimator:
    """Chooses the `lengths` in bytes of the streams of a page's blocks.

    It is given the parts of each pass to be coded, and about how many `requests` it may make.
    """

    def __init__(self, model: RateModel, passes: Sequence[Parts], requests: int) -> None:
        self._model, self._later, self._requests_left = model, list(passes), requests
        self._stake = sum(self._weight(part) for parts in passes for part in parts)
        self._latest: dict[tuple[int, int], list[_Plane]] = {}
        self._parts: Parts = []  # The present part, and the rest of its pass.
        self._planes: list[_Plane] = []
        self.lengths: dict[Block, int] = {}

    def begin(self, channel: int, expected: Sequence[Entropy]) -> None:
        """Start the next part, given what the model expects of each of its planes."""
        if len(self._parts) > 1:
            for plane, each in zip(self._planes, expected, strict=True):
                plane.advance(self._age(), each)
            self._parts = self._parts[1:]
        else:
            self._parts, self.lengths, kind = self._later.pop(0), {}, (channel, len(expected))
            pairs = itertools.zip_longest(expected, self._latest.get(kind, []))
            self._planes = [_Plane(self._model, *pair) for pair in pairs]
            self._latest[kind] = self._planes
        self._stake -= self._weight(self._parts[0])
        self._failures = collections.Counter[Block]()

    def lengthen(self, stuck: Sequence[Block]) -> dict[Block, int]:
        """Lengthen the blocks that are missing or did not decode, and those after them. Return the lengths they had."""
        self._requests_left -= 1
        price, wanted, before = self._price(), {}, {}
        for slots, first_plane in stuck:
            share = price / len(stuck) ** self._model.sharing_power
            for plane in range(first_plane, len(self._planes)):
                wanted[slots, plane] = self._first_length(plane, len(slots), share, 0)
            if (slots, first_plane) in self.lengths:
                wanted[slots, first_plane] = self._further_length((slots, first_plane), len(slots), share)
        for following in self._parts[1:2]:
            share = price / len(following) ** self._model.sharing_power
            length = functools.cache(functools.partial(self._first_length, price=share, age=self._age()))
            for slots in following:
                wanted |= {(slots, plane): length(plane, len(slots)) for plane in range(len(self._planes))}
        for block, longer in wanted.items():
            held = self.lengths.get(block)
            if held is None or WHOLE != held <= longer - (1 if block in stuck else self._model.least_growth):
                before[block], self.lengths[block] = held or 0, longer
        return before

    def update(self, block: Block, found: Entropy) -> None:
        """Learn from a block that is decoded."""
        self._planes[block[1]].update(len(block[0]), found)

    def _age(self) -> float:
        """Measure how much more the model will know at the next part. It learns as the logarithm of what it saw."""
        now, then = (part[0].start + SHORTEST_CODEWORD for part in self._parts[:2])
        return math.log(then / now)

    def _weight(self, part: Sequence[range]) -> float:
        """Weigh the bits that stand to be saved in a part, by requests that all its codewords share."""
        return math.sqrt(len(part[0])) * len(part)

    def _price(self) -> float:
        """Return the worth in bits of one of the requests that are left."""
        certain = (len(self._parts) - 1) // 2 + sum(-(-len(parts) // 2) for parts in self._later)  # Even if none fails.
        size, spare = len(self._parts[0][0]), self._requests_left - certain
        deviation = sum(plane.need(size)[1] for plane in self._planes)
        codewords_to_a_request = (self._stake + self._weight(self._parts[0])) / math.sqrt(size) / max(spare, 0.01)
        return max(
            self._model.price * deviation * codewords_to_a_request**self._model.scarcity_power, self._model.lowest_price
        )

    def _first_length(self, plane: int, size: int, price: float, age: float) -> int:
        """Add the margin at which one more bit would save as much in failures as it costs."""
        mean, deviation = self._planes[plane].need(size, age)
        ideal = math.sqrt(2 * math.log1p(price / (2.5 * deviation)))
        margin = self._model.margin_scale * ideal - self._model.margin_offset
        length = CHECK_BYTES + max(math.ceil((mean + margin * deviation) / 8), 1)
        return WHOLE if self._planes[plane].is_noise or max(8 * length, 8 * CHECK_BYTES + mean) >= size else length

    def _further_length(self, block: Block, size: int, price: float) -> int:
        """Stride on after a failure, and faster after several, since the forecast was evidently wrong."""
        stride = self._model.increment * math.sqrt(price * self._planes[block[1]].need(size)[1])
        stride *= 1.6 ** self._failures[block]
        self._failures[block] += 1
        length = max(self.lengths[block] + math.ceil(stride / 8), self._first_length(block[1], size, price, 0))
        return min(length, stream_bytes(size))
