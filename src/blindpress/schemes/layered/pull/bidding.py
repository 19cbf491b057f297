"""How many bits the receiver asks for, when each request costs a round trip and each spare bit is wasted.

The codewords of a pass are random samples of it, so what one of them cost predicts the next: a Kalman filter follows
each plane, starting from the model's own expectation. The margin on top is set by a price in bits for one request,
which rises as the page's allowance of requests runs down. Nothing here decides whether a decode is right.
"""

import collections
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from blindpress.codes.polar.rateless import CHECK_BYTES, stream_bytes
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD
from blindpress.schemes.layered.pull.parts import Parts
from blindpress.schemes.layered.pull.surprise import Surprise

REQUESTS_PER_PAGE = 142
RAW = 0
"""In place of a length: the block is wanted as it is."""

_LOWEST_PRICE = 8

Block = tuple[int, int]
"""A codeword of a pass, and a plane."""


class Habits(NamedTuple):
    """How the needs of one kind of page behave. ``python -m training.relay.bids`` fits them.

    Attributes
    ----------
    gap, gap_power, gap_variance
        What the code needs beyond a block's information: see `_Plane.need`.
    scatter, slack
        The deviation of that need, in step with the gap and in bits.
    doubt, memory
        How far the model's expectation errs, and the share of its last error that it repeats.
    learning, wander, trust
        How fast samples get cheaper through a pass, how far they stray from that trend, and the share of a change in
        the model's expectation that comes true.
    price, urgency, sharing
        The price of a request: a factor, and the powers by which it follows their scarcity and the codewords served.
    caution, daring
        A factor on the first margin, and the deviations taken off it.
    stride, restraint
        Factors on each further margin, and on what is held back from the next part.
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
    trust: float
    price: float
    urgency: float
    sharing: float
    caution: float
    daring: float
    stride: float
    restraint: float


DOCUMENTS = Habits(
    0.156,
    1.29,
    0.0394,
    0.648,
    27.5,
    0.135,
    0.0803,
    0.0755,
    0.0617,
    0.0899,
    0.423,
    0.437,
    0.0458,
    3.06,
    1.74,
    0.591,
    1.47,
)
PHOTOGRAPHS = Habits(
    0.162, 0.871, 0.00594, 0.283, 18.3, 0.235, 0.981, 0.0405, 0.0965, 0.118, 0.325, 1.76, 0.6, 0.933, 1.26, 0.727, 0.593
)


class _Plane:
    """What is believed of one plane of a pass: the information in a sample of the present part."""

    def __init__(self, habits: Habits, expected: Surprise, last_error: float) -> None:
        self._habits, self._expected = habits, expected.bits
        self._believe(*expected)
        self._believe(self._rate + habits.memory * last_error * self._unsettled, expected.variance)
        self._doubt = (habits.doubt * self._unsettled) ** 2
        self.first_error: float | None = None

    def need(self, size: int, age: float = 0) -> tuple[float, float]:
        """Return the mean and the deviation of the outputs that a block needs, once the model is `age` older."""
        habits, (rate, doubt) = self._habits, self._aged(age)
        gap = habits.gap * size * self._unsettled**habits.gap_power
        spread = size**2 * doubt + size * self._variance + habits.scatter * gap**1.5 + habits.slack**2
        return size * rate + gap - habits.restraint * size * math.sqrt(doubt) * (age > 0), math.sqrt(spread)

    def advance(self, age: float, expected: Surprise) -> None:
        """Move on to the next part."""
        rate, self._doubt = self._aged(age)
        rate += self._habits.trust * (expected.bits - self._expected - (rate - self._rate))
        self._expected = expected.bits
        self._believe(rate, expected.variance)

    def update(self, size: int, found: Surprise) -> None:
        if self.first_error is None:
            self.first_error = min(max((found.bits - self._expected) / (self._unsettled + 100 / size), -0.5), 0.5)
        gain = self._doubt / (self._doubt + (found.variance + self._unsettled / 3) / size)
        self._believe(self._rate + gain * (found.bits - self._rate), found.variance)
        self._doubt *= 1 - gain

    def _believe(self, rate: float, variance: float) -> None:
        """Errors of every kind scale with the share of bits that are neither nearly certain nor nearly random."""
        self._rate, self._variance = min(max(rate, 0), 1), variance
        erasures = self._rate * (1 - self._rate) + 1e-5
        self._unsettled = erasures * ((variance + 1e-5) / erasures) ** self._habits.gap_variance

    def _aged(self, age: float) -> tuple[float, float]:
        rate = max(self._rate - self._habits.learning * self._unsettled * age, 0)
        return rate, self._doubt + (self._habits.wander * self._unsettled * age) ** 2


class Bidder:
    """Chooses the length in bytes of the stream of each block of a page, which it keeps in `lengths`.

    Parameters
    ----------
    passes
        The parts of each pass that will be bid for.
    """

    def __init__(self, habits: Habits, passes: Sequence[Parts]) -> None:
        self._habits, self._later = habits, list(passes)
        self._stake = sum(self._weight(part) for parts in passes for part in parts)
        self._latest: dict[int, list[_Plane]] = {}
        self._parts: Parts = []
        self._planes: list[_Plane] = []
        self._requests = self._first = 0  # The present part is the first of `_parts`, from codeword `_first` on.
        self.lengths: dict[Block, int] = {}

    def begin(self, channel: int, expected: Sequence[Surprise]) -> None:
        """Start the next part, given what the model expects of each of its planes."""
        if len(self._parts) > 1:
            for plane, each in zip(self._planes, expected, strict=True):
                plane.advance(self._age(), each)
            self._first, self._parts = self._first + len(self._parts[0]), self._parts[1:]
        else:
            self._first, self._parts, self.lengths = 0, self._later.pop(0), {}
            errors = [plane.first_error or 0 for plane in self._latest.get(channel, [])] or [0] * len(expected)
            self._planes = [_Plane(self._habits, *each) for each in zip(expected, errors, strict=True)]
            self._latest[channel] = self._planes
        self._stake -= self._weight(self._parts[0])
        self._failures = collections.Counter[Block]()

    def bid(self, stuck: Sequence[Block]) -> dict[Block, int]:
        """Lengthen the blocks that are missing or did not decode, and those after them. Return the lengths they had."""
        self._requests += 1
        (part, *later), price, wanted = self._parts, self._price(), {}
        for codeword, first_plane in stuck:
            size, share = len(part[codeword - self._first]), price / len(stuck) ** self._habits.sharing
            for plane in range(first_plane, len(self._planes)):
                wanted[codeword, plane] = self._first_length(plane, size, share, 0)
            if (codeword, first_plane) in self.lengths:
                wanted[codeword, first_plane] = self._further_length((codeword, first_plane), size, share)
        for following in later[:1]:
            share = price / len(following) ** self._habits.sharing
            length = functools.cache(functools.partial(self._first_length, price=share, age=self._age()))
            for codeword, slots in enumerate(following, self._first + len(part)):
                wanted |= {(codeword, plane): length(plane, len(slots)) for plane in range(len(self._planes))}
        before = {}
        for block, longer in wanted.items():
            held = self.lengths.get(block)
            if held is None or RAW != held < longer:
                before[block], self.lengths[block] = held or 0, longer
        return before

    def settle(self, block: Block, found: Surprise) -> None:
        """Learn from a block that is decoded."""
        self._planes[block[1]].update(len(self._parts[0][block[0] - self._first]), found)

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
        size, spare = len(self._parts[0][0]), REQUESTS_PER_PAGE - self._requests - certain
        deviation = sum(plane.need(size)[1] for plane in self._planes)
        codewords_to_a_request = (self._stake + self._weight(self._parts[0])) / math.sqrt(size) / max(spare, 0.01)
        return max(self._habits.price * deviation * codewords_to_a_request**self._habits.urgency, _LOWEST_PRICE)

    def _first_length(self, plane: int, size: int, price: float, age: float) -> int:
        """Add the margin at which one more bit would save as much in failures as it costs."""
        mean, deviation = self._planes[plane].need(size, age)
        margin = self._habits.caution * math.sqrt(2 * math.log1p(price / (2.5 * deviation))) - self._habits.daring
        length = CHECK_BYTES + max(math.ceil((mean + margin * deviation) / 8), 1)
        return length if 8 * length < size else RAW

    def _further_length(self, block: Block, size: int, price: float) -> int:
        """Stride on after a failure, and faster after several, since the forecast was evidently wrong."""
        stride = self._habits.stride * math.sqrt(price * self._planes[block[1]].need(size)[1])
        stride *= 1.6 ** self._failures[block]
        self._failures[block] += 1
        length = max(self.lengths[block] + math.ceil(stride / 8), self._first_length(block[1], size, price, 0))
        return min(length, stream_bytes(size))
