"""Send a photograph at a sixteenth of its pixels over ever noisier channels, and restore it.

python examples/deepnc.py [PHOTOGRAPH]
"""

import sys

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab.samples import photograph
from blindpress.schemes.deepnc import channel

picture = np.asarray(Image.open(sys.argv[1]).convert("RGB")) if sys.argv[1:] else photograph(256, 384, colour=True)
key = bp.Key.generate()
sent = bp.encrypt(picture, key, scheme="deepnc", scale=4)

symbols = channel.export_samples(sent).view(np.complex64)
print(f"{picture.size:,} samples go as {len(symbols):,} symbols, all of magnitude {np.abs(symbols).mean():.2f}")

for variance in 0, 0.01, 0.1:
    received = channel.add_noise(sent, variance, seed=0)  # The channel has no key.
    print(f"noise variance {variance}: {psnr_db(picture, bp.decrypt(received, key), 255):.1f} dB")
