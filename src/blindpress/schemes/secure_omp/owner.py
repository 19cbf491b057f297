"""The owner rotates the patches and the dictionary by the same secret orthogonal matrix."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.secure_omp import dictionary, keyed
from blindpress.schemes.secure_omp.colour import to_planes
from blindpress.schemes.secure_omp.layout import Layout, Parameters, Sections
from blindpress.schemes.secure_omp.options import Encrypt
from blindpress.schemes.secure_omp.upload import pack_patches
from blindpress.sparse import to_patches
from blindpress.sparse.blas import one_blas_thread


@one_blas_thread()
def encrypt(raster: Raster, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> EncryptedPage:
    """Encrypt a page of 8-bit grey or RGB. There are no offers, since only the relay knows what OMP will choose."""
    atoms = dictionary.load(options.dictionary)
    model = dictionary.digest(atoms)
    parameters = Parameters(
        side=math.isqrt(len(atoms)),
        atoms=atoms.shape[1],
        built_in=model in map(dictionary.digest, dictionary.built_in()),
        rotation_per_patch=options.rotation == "patch",
        mean_spans=(),
    )
    height, width, channels = raster.samples.shape
    layout = Layout(Geometry(height, width, channels, raster.depth), parameters)
    patches = to_patches(to_planes(raster.samples), parameters.side)
    sealed_means, private = b"", b""
    if options.variant == "shuffled":
        means = patches.mean(axis=2)
        sealed_means, lows, spans = keyed.seal_means(secrets, means)
        parameters = msgspec.structs.replace(parameters, mean_spans=tuple(spans))
        private = msgspec.msgpack.encode(lows)
        patches -= means[..., None]
        for channel, own in enumerate(patches):
            own[:] = own[keyed.shuffle(secrets, channel, layout.patches)]
    sections = Sections(b"", sealed_means, *_rotated(layout, atoms, patches, secrets))
    return EncryptedPage(sections, msgspec.msgpack.encode(parameters), model, private)


def _rotated(
    layout: Layout, atoms: NDArray[np.float32], patches: NDArray[np.float32], secrets: PageSecrets
) -> tuple[bytes, bytes]:
    """Return the sections of the rotated dictionaries and patches. `patches` is overwritten."""
    groups = patches.reshape(layout.rotations, -1, layout.patch_size)
    dictionaries = np.empty((layout.rotations, *atoms.shape), "<f4")
    for index, group in enumerate(groups):
        rotation = keyed.rotation(secrets, layout.patch_size, index)
        group[:], dictionaries[index] = group @ rotation.T, rotation @ atoms
    return dictionaries.tobytes(), pack_patches(groups)
