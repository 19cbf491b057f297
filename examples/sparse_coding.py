"""Sparse coding on rotated data: first for any signals, and then as an image scheme."""

import secrets

import numpy as np

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab.samples import photograph

picture = photograph(256, 384)

# The owner learns a dictionary, and sends it to the relay once, rotated.
patches = bp.sparse.to_patches(picture.astype(np.float64))
dictionary = bp.sparse.KSVD(128, sparsity=4, max_iter=10, random_state=0).fit(patches).components_.T
rotation = bp.sparse.random_unitary(secrets.token_bytes(bp.sparse.unitary_bytes(64)), 64)
relay = bp.sparse.Coder(rotation @ dictionary)

# Any number of rotated signals then get the codes that the plain ones would.
secure = relay.omp(rotation @ patches.T, sparsity=4)
plain = bp.sparse.omp(dictionary, patches.T, sparsity=4)
print(f"secure and plain codes differ by at most {abs(secure - plain).max():.0e}")

# The image scheme does the same with the shipped dictionary. It does not keep the picture secret.
key = bp.Key.generate()
small = bp.compress(bp.encrypt(picture, key, scheme="sparse", allow_leakage=True), bpp=0.5)
print(f"{bp.info(small).bpp:.3f} bpp, {psnr_db(picture, bp.decrypt(small, key), 255):.1f} dB")
