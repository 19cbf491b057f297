"""The settings of the sparse scheme."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from blindpress.schemes.contract import Options


class Encrypt(Options, frozen=True, kw_only=True):
    variant: Annotated[
        Literal["shuffled", "paper"],
        Meta(description="shuffled also shuffles the patches and encrypts their means; paper only rotates them"),
    ] = "shuffled"
    dictionary: Annotated[
        Path | None,
        Meta(description="a .npy file with one square patch in each column, or dct; by default, the shipped one"),
    ] = None
    rotation: Annotated[
        Literal["image", "patch"],
        Meta(description="one rotation for the image, or one for each patch, which uploads a dictionary for each"),
    ] = "image"

    def leakage(self) -> str:
        if self.variant == "paper":
            return "the relay can rebuild the whole picture from the ciphertext alone"
        return (
            "the relay learns the content of every patch, though not its place or mean, and can recognise a known image"
        )


class Compress(Options, frozen=True, kw_only=True):
    sparsity: Annotated[int, Meta(description="the most atoms for each patch", ge=1, le=1 << 20)] | None = None
    tolerance: (
        Annotated[float, Meta(description="the norm of a patch's residual to stop at, in grey levels", ge=0, le=1e6)]
        | None
    ) = None
    drop_dictionary: Annotated[
        bool, Meta(description="leave out the owner's own dictionary, which decrypt must then be given")
    ] = False


class Decrypt(Options, frozen=True, kw_only=True):
    dictionary: Annotated[Path | None, Meta(description="the owner's dictionary, if the relay dropped it")] = None
    deblock: Annotated[bool, Meta(description="smooth the seams between patches")] = True
