"""The owner rotates the patches and the dictionary by the same secret orthogonal matrix."""

import msgspec
import numpy as np

from blindpress.container.page import Geometry
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Offers, Sealed
from blindpress.schemes.secure_omp import dictionary, keyed
from blindpress.schemes.secure_omp.colour import to_planes
from blindpress.schemes.secure_omp.layout import Layout, Parameters, Sections
from blindpress.schemes.secure_omp.options import Encrypt
from blindpress.schemes.secure_omp.upload import pack_patches
from blindpress.sparse import to_patches
from blindpress.sparse.blas import one_blas_thread


@one_blas_thread()
def seal(raster: Raster, secrets: PageSecrets, offers: Offers, options: Encrypt, workers: Workers) -> Sealed:
    """Encrypt a page of 8-bit grey or RGB. There are no offers, since only the relay knows what OMP will choose."""
    atoms = dictionary.load(options.dictionary)
    model = dictionary.digest(atoms)
    parameters = Parameters(
        side=round(len(atoms) ** 0.5),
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
        parameters, private = msgspec.structs.replace(parameters, mean_spans=tuple(spans)), msgspec.msgpack.encode(lows)
        patches -= means[..., None]
        for channel, own in enumerate(patches):
            own[:] = own[keyed.shuffle(secrets, channel, layout.patches)]
    groups = patches.reshape(layout.rotations, -1, layout.patch_size)
    rotated_atoms = np.empty((layout.rotations, *atoms.shape), "<f4")
    for index, group in enumerate(groups):
        rotation = keyed.rotation(secrets, layout.patch_size, index)
        group[:], rotated_atoms[index] = group @ rotation.T, rotation @ atoms
    sections = Sections(b"", sealed_means, rotated_atoms.tobytes(), pack_patches(groups))
    return Sealed(sections, msgspec.msgpack.encode(parameters), model, private)
