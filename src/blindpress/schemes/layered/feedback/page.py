"""The receiver's side of a pull. It alone decides how the page is divided and learned, and no file depends on that."""

import functools
import itertools
from dataclasses import replace

from blindpress.codes.polar import bits
from blindpress.codes.polar.rateless import LONGEST_BLOCK
from blindpress.container.page import TAG_BYTES, StoredPage
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import OfferError, TamperedError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Exchange
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import new_model
from blindpress.schemes.layered.feedback.asks import summary
from blindpress.schemes.layered.feedback.decoder import StageDecoder
from blindpress.schemes.layered.feedback.models import for_pull
from blindpress.schemes.layered.feedback.rates import RateEstimator, rate_model
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Parts, Pass
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.traversal import Traversal

_CODEWORDS_PER_PAGE, _FEWEST_BITS = 100, 1 << 18  # The bits are those of all a codeword's planes.
_FIRST_SHARE, _LARGEST_SHARE = 16, 4  # A part is as large as all before it, and between these shares of its pass.
_REQUESTS, _REQUESTS_IN_COLOUR = 125, 300  # For a page. Colour has three times the blocks.
_MOST_UNCODED = 256  # A pass of no more samples is not worth a request of its own.


def pull(
    outline: StoredPage, private: bytes, secrets: PageSecrets, offer: str | None, exchange: Exchange, workers: Workers
) -> list[bytes]:
    """Return each stage as the owner wrote it. Nothing is asked of a stage until the tag of the last has held.

    Every block agrees with all that the relay said of it, so the tag also proves that each answer was true.
    """
    plan = Plan.of(outline)
    names = [stage.offer for stage in plan.layout.stages[: len(outline.sections)]]
    if offer not in (None, *names):
        raise OfferError(f"a page does not hold the offer {offer!r}", f"choose from {', '.join(names)}")
    stages, workers = plan.layout.stages[: names.index(offer or names[-1]) + 1], plan.workers_among(workers)
    cipher, model = Cipher(stages, secrets), rate_model(plan.layout.statistics)
    parts_of, total = functools.partial(divide, outline.geometry.samples), sum(stage.bits for stage in stages)

    def is_coded(current: Pass) -> bool:
        return current.size > _MOST_UNCODED and current.size * current.planes >= model.negligible * total

    plan = replace(plan, generation=for_pull(plan.generation))
    traversal, sections = Traversal(new_model(plan, workers), cipher.shuffle, parts_of, total, workers), []
    coded = [parts_of(one) for stage in stages for one in stage.passes if is_coded(one)]
    estimator = RateEstimator(model, coded, _REQUESTS_IN_COLOUR if outline.geometry.channels > 1 else _REQUESTS)
    for index, (stage, claimed) in enumerate(zip(stages, outline.sections, strict=False)):
        keystream, plaintext = cipher.keystream(stage), bits.new_words(stage.bits)
        decoder = StageDecoder(bits.from_bytes(keystream), estimator, functools.partial(exchange, index), workers)
        decoder.fetch_uncoded([(one, start, parts_of(one)) for one, start in stage.starts() if not is_coded(one)])
        traversal.run(stage, decoder.coder, plaintext)
        ciphertext = (bits.as_bytes(plaintext, stage.bits) ^ keystream).tobytes()
        section = Section(stage, claimed[:TAG_BYTES], Form.UNMEASURED, ciphertext)
        if summary(section) != claimed:  # A short check has let a wrong block through, as one page in thousands does.
            section = replace(section, ciphertext=decoder.fetch_all(stage.bytes))
        if not cipher.verifies(section, cipher.decrypt(section)):
            raise TamperedError(f"the tag of the stage {stage.offer!r} does not match what the relay sent")
        sections.append(section.encode())
    return sections


def divide(page_samples: int, current: Pass) -> Parts:
    """Divide a pass into parts that grow, and those into codewords of a power of two, which need no padding.

    Each block costs a margin, a check and an ask, so codewords are long, the more so on a large page. The first part is
    small, since both the model and the estimates of rates learn most from it.

    Examples
    --------
    >>> [[len(codeword) for codeword in part] for part in divide(512 * 768 * 3, Pass(24_576, 8, 0))]
    [[4096], [4096], [8192], [8192]]
    """
    if current.is_one_part:
        starts = [at for codeword in current.codewords for at in codeword[::LONGEST_BLOCK]]
        return [[range(*span) for span in itertools.pairwise([*starts, current.size])]]
    usual = max(page_samples // _CODEWORDS_PER_PAGE, _FEWEST_BITS // min(current.planes, 8))
    usual, size, edges = min(_power_of_two(usual), LONGEST_BLOCK), current.size, [0]
    first = max(_power_of_two(size // _FIRST_SHARE), 2 * SHORTEST_CODEWORD)
    while (start := edges[-1]) < size:
        length = min(max(start, first), max(usual, _power_of_two(size // _LARGEST_SHARE)))
        edges.append(start + length if 2 * (size - start) > 3 * length else size)
    parts = []
    for start, stop in itertools.pairwise(edges):
        length = min(max(_power_of_two(stop - start), SHORTEST_CODEWORD), usual)
        parts.append([range(at, min(at + length, stop)) for at in range(start, stop, length)])
    return parts


def _power_of_two(number: int) -> int:
    return (1 << number.bit_length()) >> 1
