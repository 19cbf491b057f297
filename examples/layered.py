"""The default scheme: an owner encrypts, a relay with no key compresses, and the receiver gets every pixel back."""

import numpy as np

import blindpress as bp
from blindpress.lab.samples import document, photograph

key = bp.Key.generate()

page = document(1100, 850)
sealed = bp.encrypt(page, key.recipients)  # The owner needs only the public key.
small = bp.compress(sealed)
assert np.array_equal(bp.decrypt(small, key), page)
print(f"a page: {len(sealed):,} bytes encrypted, {len(small):,} compressed")

# The relay can also cut its copy to any offer that the file lists.
print("offers:", ", ".join(f"{offer.name} {offer.bytes:,}" for offer in bp.info(small).offers))
print("half:", bp.decrypt(bp.compress(small, offer="half"), key).describe())

# A weak device only encrypts. The key holder measures later, and sends the relay a receipt.
unmeasured = bp.encrypt(page, key.recipients, offers="none")
small = bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key))
print(f"by receipt: {len(small):,} bytes, {bp.decrypt(small, key).describe()}")

# With lossy offers, the relay can cut a photograph to a size.
sealed = bp.encrypt(photograph(256, 384, colour=True), key.recipients, offers="all")
small = bp.compress(sealed, bpp=0.5)
print(f"a photograph at {bp.info(small).bpp:.2f} bpp: {bp.decrypt(small, key).describe()}")
