"""The receiver adds up the plain atoms, and puts the patches and their means back."""

import itertools

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import StoredPage
from blindpress.container.records import unpack
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import FormatError, UsageError
from blindpress.files import quoted
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Restored
from blindpress.schemes.secure_omp import dictionary, entropy, keyed
from blindpress.schemes.secure_omp.colour import from_planes
from blindpress.schemes.secure_omp.deblock import deblock
from blindpress.schemes.secure_omp.layout import ERROR_UNITS, STEP_UNITS, Coding, Layout, Sections
from blindpress.schemes.secure_omp.options import Decrypt
from blindpress.schemes.secure_omp.upload import unpack_dictionaries, unpack_patches
from blindpress.sparse import from_patches
from blindpress.sparse.blas import one_blas_thread


@one_blas_thread()
def restore(page: StoredPage, private: bytes, secrets: PageSecrets, options: Decrypt, workers: Workers) -> Restored:
    """Rebuild a page, whether or not a relay has compressed it. No tag can vouch for the result."""
    layout, coding, sections = Layout.read(page)
    if coding:
        atoms = _atoms(layout, page.model, sections.dictionary, secrets, options)
        patches = _synthesised(layout, coding, sections, atoms)
    else:
        patches = _rotated_back(layout, sections, secrets)
    patches = patches.reshape(page.geometry.channels, layout.patches, layout.patch_size)
    if layout.parameters.mean_spans:
        lows = unpack(private, list[int], "the means' range")
        means = keyed.open_means(secrets, layout, sections.means, lows, layout.mean_bits(coding))
        for channel, own in enumerate(patches):
            own[keyed.shuffle(secrets, channel, layout.patches)] = own.copy()
            own += (means[channel] - own.mean(axis=1))[:, None]
    planes = from_patches(patches, page.geometry.height, page.geometry.width)
    del patches
    if coding and options.deblock:
        for plane, error in zip(planes, coding.errors, strict=True):
            plane[:] = deblock(plane, error / ERROR_UNITS, workers)
    return Restored(from_planes(planes), "sparse codes" if coding else "rotated patches", exact=False, verified=False)


def _synthesised(layout: Layout, coding: Coding, sections: Sections, atoms: NDArray[np.float32]) -> NDArray[np.float32]:
    channels = layout.geometry.channels
    levels = entropy.decode(sections.patches, (atoms.shape[1], channels * layout.patches), channels, layout.patch_size)
    return levels.astype(np.float32).T @ (atoms.T * np.float32(coding.step / STEP_UNITS))


def _rotated_back(layout: Layout, sections: Sections, secrets: PageSecrets) -> NDArray[np.float32]:
    groups = unpack_patches(layout, sections.patches).reshape(layout.rotations, -1, layout.patch_size)
    for index, group in enumerate(groups):
        group[:] = group @ keyed.rotation(secrets, layout.patch_size, index)
    return groups


def _atoms(layout: Layout, model: bytes, kept: bytes, secrets: PageSecrets, options: Decrypt) -> NDArray[np.float32]:
    """Find the owner's dictionary: in the page, in this package, or in the user's file."""
    if kept:
        return keyed.rotation(secrets, layout.patch_size).T @ unpack_dictionaries(layout, kept)[0]
    given = [dictionary.load(options.dictionary)] if options.dictionary else []
    for atoms in itertools.chain(given, dictionary.built_in()):
        if dictionary.digest(atoms) == model and atoms.shape == (layout.patch_size, layout.parameters.atoms):
            return atoms
    if layout.parameters.built_in:
        raise FormatError(f"the page needs the dictionary {model.hex()}, which this blindpress lacks", "upgrade it")
    wrong = options.dictionary and f"{quoted(options.dictionary)} is not the owner's dictionary"
    raise UsageError(wrong or "the relay dropped the dictionary", "give --dictionary the file that encrypt was given")
