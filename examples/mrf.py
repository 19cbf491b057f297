"""The mrf scheme: an exact cut, a lossy one, and a relay that guesses the rate as in the paper."""

import numpy as np

import blindpress as bp
from blindpress.lab.samples import document

page = document(600, 800)
key = bp.Key.generate()


def show(what: str, small: bytes) -> None:
    result = bp.decrypt(small, key)
    wrong = np.mean(np.asarray(result) != page)
    print(f"{what:24} {8 * len(small) / page.size:.3f} bpp, {wrong:.2%} of pixels wrong, exact: {result.exact}")


# The owner finds the lengths that decode: for every pixel, and for half of them.
sealed = bp.encrypt(page, key, scheme="mrf", preset="tuned", rd=0.5)
show("the exact offer", bp.compress(sealed))
show("half of the pixels", bp.compress(sealed, offer="rd0.5"))

# This owner only encrypts. The key holder can measure later, or the relay can guess.
unmeasured = bp.encrypt(page, key, scheme="mrf", preset="tuned", offers="none")
show("by receipt", bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key)))
show("a generous guess", bp.compress(unmeasured, rd=0.9, rc=0.7))
try:
    show("a greedy guess", bp.compress(unmeasured, rd=0.9, rc=0.98))
except bp.TooFewBitsError as error:
    print(f"{'a greedy guess':24} {error.cause}")
