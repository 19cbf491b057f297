"""How many bits the receiver asks for, when each request costs a round trip and each spare bit is wasted.

The codewords of a pass are random samples of it, so what one of them cost predicts the next: a Kalman filter follows
each plane, starting from the model's own expectation. The margin on top is set by a price in bits for one request,
which rises as the page's allowance of requests runs down. Nothing here decides whether a decode is right.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from blindpress.codes.polar.rateless import CHECK_BYTES, stream_bytes
from blindpress.schemes.layered.parts import Parts
from blindpress.schemes.layered.surprise import Surprise

REQUESTS_PER_PAGE = 140
RAW = 0
"""In place of a length: the block is wanted as it is."""

_LOWEST_PRICE = 100

Block = tuple[int, int]


class Habits(NamedTuple):
    """How the needs of one kind of page behave. ``python -m training.relay.bids`` fits them.

    Attributes
    ----------
    gap, gap_power, gap_variance
        What the code needs beyond a block's information: see `_Plane.need`.
    scatter, slack
        The deviation of that need, as a share of the gap and in bits.
    doubt, memory
        How far the model's expectation errs, and the share of its last error that it repeats.
    learning, wander
        How fast samples get cheaper through a pass, and how far they stray from that trend.
    price, caution, stride, reach
        Factors on the price of a request, on the first margin, on each further one, and on how far ahead to ask.
    """

    gap: float
    gap_power: float
    gap_variance: float
    scatter: float
    slack: float
    doubt: float
    memory: float
    learning: float
    wander: float
    price: float
    caution: float
    stride: float
    reach: float


DOCUMENTS = Habits(0.13, 1.05, 0.3, 0.3, 12, 0.08, 0.3, 0.04, 0.03, 0.7, 0.9, 0.8, 1.5)
PHOTOGRAPHS = Habits(0.09, 1, 0.3, 0.4, 12, 0.1, 0.3, 0.025, 0.03, 0.5, 0.9, 0.8, 1.5)


def _sizes(parts: Parts) -> list[int]:
    return [len(codeword) for part in parts for codeword in part]


class _Plane:
    """What is believed of one plane of a pass: its information for each sample, at the codeword last seen."""

    def __init__(self, habits: Habits, parts: Parts, expected: Surprise, last_error: float) -> None:
        self._habits, self.seen = habits, 0
        self._sizes = sizes = _sizes(parts)
        self._known = [part[0].start + sizes[0] / 2 for part in parts for _ in part]
        self._believe(expected.bits / sizes[0], expected.variance / sizes[0])
        self._believe(self._rate + habits.memory * last_error * self._unsettled, self._variance)
        self._expected, self._doubt = expected.bits / sizes[0], (habits.doubt * self._unsettled) ** 2
        self.error = 0.0

    def need(self, codeword: int) -> tuple[float, float]:
        """Return the mean and the deviation of the number of outputs from which a block will decode."""
        habits, size, (rate, doubt) = self._habits, self._sizes[codeword], self._carried_to(codeword)
        gap = habits.gap * 1000 * (size * self._unsettled / 1000) ** habits.gap_power
        spread = size**2 * doubt + size * self._variance + (habits.scatter * gap) ** 2 + habits.slack**2
        return size * rate + gap, math.sqrt(spread)

    def update(self, codeword: int, surprise: Surprise) -> None:
        size, (rate, doubt) = self._sizes[codeword], self._carried_to(codeword)
        if not codeword:
            self.error = (surprise.bits - size * self._expected) / (size * self._unsettled + 100)
        gain = doubt / (doubt + (surprise.variance / size + self._unsettled / 3) / size)
        self._believe(rate + gain * (surprise.bits / size - rate), surprise.variance / size)
        self._doubt, self.seen = (1 - gain) * doubt, codeword + 1

    def _believe(self, rate: float, variance: float) -> None:
        """Errors of every kind scale with the share of bits that are neither nearly certain nor nearly random."""
        self._rate, self._variance = min(max(rate, 0), 1), variance
        erasures = self._rate * (1 - self._rate) + 1e-5
        self._unsettled = erasures * ((variance + 1e-5) / erasures) ** self._habits.gap_variance

    def _carried_to(self, codeword: int) -> tuple[float, float]:
        """Return the rate and its variance at a codeword. The model learns as the logarithm of what it has seen."""
        age = math.log(self._known[codeword] / self._known[max(self.seen - 1, 0)])
        rate = max(self._rate - self._habits.learning * self._unsettled * age, 0)
        return rate, self._doubt + (self._habits.wander * self._unsettled * age) ** 2


class Bidder:
    """Chooses the length in bytes of the stream of each block of a page. A block is a (codeword, plane) of a pass.

    Parameters
    ----------
    passes
        The parts of each pass that will be bid for.
    """

    def __init__(self, habits: Habits, passes: Sequence[Parts]) -> None:
        self._habits, self._passes, self._later = habits, iter(passes), list(map(_sizes, passes))
        self._latest: dict[int, list[_Plane]] = {}
        self._requests = self._failures = 0
        self.lengths: dict[Block, int] = {}

    def begin(self, channel: int, expected: Sequence[Surprise]) -> None:
        """Start the next pass, given what the model expects of each plane of its first codeword."""
        parts, self._sizes, self.lengths = next(self._passes), self._later.pop(0), {}
        errors = [min(max(plane.error, -0.5), 0.5) for plane in self._latest.get(channel, [])] or [0.0] * len(expected)
        self._planes = self._latest[channel] = [
            _Plane(self._habits, parts, *each) for each in zip(expected, errors, strict=True)
        ]
        self._later_codewords = sum(map(len, self._later))
        self._later_weight = sum(math.sqrt(size) for sizes in self._later for size in sizes)

    def bid(self, codeword: int, plane: int) -> dict[Block, int]:
        """Lengthen a block that is missing or did not decode, and those that follow. Return the lengths they had."""
        self._requests += 1
        price, reach = self._terms(codeword)
        wanted = {
            (later, number): self._first_length(later, each, price)
            for later in range(codeword, min(codeword + reach + 1, len(self._sizes)))
            for number, each in enumerate(self._planes)
            if (number >= plane if later == codeword else each.seen)
        }
        if (codeword, plane) in self.lengths:
            wanted[codeword, plane] = self._further_length(codeword, plane, price)
        before = {}
        for block, length in wanted.items():
            held = self.lengths.get(block)
            if held is None or RAW != held < length:
                before[block], self.lengths[block] = held or 0, length
        return before

    def settle(self, codeword: int, plane: int, surprise: Surprise) -> None:
        """Learn from a block that is decoded."""
        self._failures = 0
        self._planes[plane].update(codeword, surprise)

    def _terms(self, codeword: int) -> tuple[float, int]:
        """Return the price of a request in bits, and how many codewords ahead to ask."""
        sizes = self._sizes[codeword:]
        unavoidable = sum(min(len(later), 2) for later in self._later)
        spare = max(REQUESTS_PER_PAGE - self._requests - unavoidable, 0.01)
        deviation = sum(plane.need(codeword)[1] for plane in self._planes) / math.sqrt(sizes[0])
        at_stake = deviation * (sum(map(math.sqrt, sizes)) + self._later_weight)
        reach = math.ceil(self._habits.reach * (len(sizes) + self._later_codewords) / spare)
        return max(self._habits.price * at_stake / spare, _LOWEST_PRICE), reach

    def _first_length(self, codeword: int, plane: _Plane, price: float) -> int:
        """Add the margin at which one more bit would save as much in failures as it costs."""
        mean, deviation = plane.need(codeword)
        margin = self._habits.caution * math.sqrt(2 * math.log1p(price / (2.5 * deviation))) - 0.5
        length = CHECK_BYTES + max(math.ceil((mean + margin * deviation) / 8), 1)
        return length if 8 * length < self._sizes[codeword] else RAW

    def _further_length(self, codeword: int, plane: int, price: float) -> int:
        """Stride on after a failure, and faster after several, since the forecast was evidently wrong."""
        stride = self._habits.stride * math.sqrt(price * self._planes[plane].need(codeword)[1]) * 1.6**self._failures
        self._failures += 1
        return min(self.lengths[codeword, plane] + math.ceil(stride / 8), stream_bytes(self._sizes[codeword]))
