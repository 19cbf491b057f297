"""The hash tree by which a signature outlives a cut.

Its leaves are the tags of a page, and the owner signs its root. A cut drops some tags. The relay leaves a *proof* in
their place: the roots of the largest subtrees that have lost every leaf, from left to right.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence

from blindpress.container.manifest import PageHeader
from blindpress.container.page import TAG_BYTES
from blindpress.errors import DamagedError

Tags = Sequence[bytes | None]
"""Every tag that a page could hold, with None for those that it does not."""

MAX_PROOF_BYTES = 16 * TAG_BYTES
_CHAINED = 6  # Cuts mostly keep the first few tags, so the tree begins as a chain, whose rest is one subtree.


class Tree:
    """The nodes that a page's tags and its proof give. With no proof, as at the owner, missing nodes are zeros."""

    def __init__(self, tags: Tags, proof: bytes | None = None) -> None:
        self._leaves = range(len(tags))
        self._known = {range(leaf, leaf + 1): tag for leaf, tag in enumerate(tags) if tag is not None}
        missing = list(_missing(self._leaves, held(tags)))
        proof = bytes(TAG_BYTES * len(missing)) if proof is None else proof
        if len(proof) != TAG_BYTES * len(missing):
            raise DamagedError("the proof of a page does not fit its sections")
        self._known |= {node: proof[TAG_BYTES * place :][:TAG_BYTES] for place, node in enumerate(missing)}

    def proof(self, kept: Collection[int]) -> bytes:
        """Return the proof for a page that keeps these leaves, all of which this tree holds."""
        return b"".join(map(self._value, _missing(self._leaves, kept)))

    def digest(self, header: PageHeader) -> bytes:
        """Return what the owner signs of the page."""
        return _hash(b"\0", self._value(self._leaves), header.encode())

    def _value(self, node: range) -> bytes:
        return self._known.get(node) or _hash(b"\1", *map(self._value, _children(node)))


def held(tags: Tags) -> list[int]:
    return [leaf for leaf, tag in enumerate(tags) if tag is not None]


def proof_size(leaves: int, kept: Collection[int]) -> int:
    """Return the bytes of a proof.

    Examples
    --------
    >>> proof_size(6, range(6)), proof_size(6, range(2))
    (0, 16)
    """
    return TAG_BYTES * len(list(_missing(range(leaves), kept)))


def _missing(node: range, kept: Collection[int]) -> Iterator[range]:
    if not any(leaf in node for leaf in kept):
        yield node
    elif len(node) > 1:
        for child in _children(node):
            yield from _missing(child, kept)


def _children(node: range) -> tuple[range, range]:
    left = 1 if node.start < _CHAINED else len(node) // 2
    return node[:left], node[left:]


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()[:TAG_BYTES]
