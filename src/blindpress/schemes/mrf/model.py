"""The fields of the two presets."""

import functools
import hashlib
import math
from importlib import resources

import msgspec

from blindpress.codes.ldpc.parity import STRONGEST, UNITS_PER_BIT
from blindpress.errors import FormatError
from blindpress.schemes.mrf.field import Coupling
from blindpress.schemes.mrf.sections import Parameters, Potential

_HASH_BYTES = 8


class Prior(msgspec.Struct, frozen=True, omit_defaults=True):
    """A Markov field, with the LLR that an unknown pixel starts from.

    That is `undoped` if no pixel is known. Otherwise it is `doped`, plus `bias` times the share of black less the
    share of white among the known pixels.
    """

    couplings: tuple[Coupling, ...]
    doped: int = 0
    undoped: int = 0
    bias: int = 0


Model = dict[str, Prior]
"""The field of each kind of level, and under ``fill`` the one that infers dropped pixels."""


def neighbours(strength: int) -> tuple[Coupling, ...]:
    """Couple each pixel with its four neighbours."""
    return Coupling(0, 1, strength), Coupling(1, 0, strength)


def paper_potential(delta: float, temperature: float, prior: float | None) -> Potential:
    r"""Round the paper's settings to fixed point. The file stores the result, so no decoder repeats this.

    On binary pixels the potential (31) is an Ising coupling, whose LLR is

    .. math:: \frac{V(0, 1)}{T} = \frac{1}{T} \left(\ln(1 + \delta^{-2}) - \frac{1}{\delta^2 (\delta^2 + 1)}\right)

    Examples
    --------
    >>> paper_potential(45, 0.00049, None)
    Potential(strength=46, doped_prior=0, undoped_prior=29)
    """
    nats = [(math.log1p(delta**-2) - 1 / (delta**2 * (delta**2 + 1))) / temperature]
    nats += [math.log(1 / white - 1) for white in ((0.5, 0.35) if prior is None else (prior, prior))]
    return Potential(*(max(-STRONGEST, min(round(each * UNITS_PER_BIT / math.log(2)), STRONGEST)) for each in nats))


@functools.cache
def tuned() -> tuple[bytes, Model]:
    """Return the hash and the fields of the tuned preset."""
    model = msgspec.json.decode((resources.files(__package__) / "tuned.json").read_bytes(), type=Model)
    # Hashing the values, not the text, keeps the name through a checkout that changes line ends.
    return hashlib.sha256(msgspec.json.encode(model)).digest()[:_HASH_BYTES], model


def model_of(parameters: Parameters, name: bytes) -> Model:
    """Return the fields of a page with these parameters, and this hash of a model."""
    if parameters.potential is not None:
        strength, doped, undoped = parameters.potential
        prior = Prior(neighbours(strength), doped, undoped)
        return {"paper": prior, "fill": prior}
    if name != tuned()[0]:
        raise FormatError(f"the page needs the model {name.hex()}, which this blindpress lacks", "upgrade blindpress")
    return tuned()[1]
