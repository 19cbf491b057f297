"""Learn the shipped dictionary.

python -m training.sparse.train DATA/train src/blindpress/sparse/photographs.npy
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from blindpress.sparse import KSVD, omp

SIDE = 8
# The relay's own rule near 1 bit a pixel, so that the atoms fit the work that they will do.
RULES = {"sparsity": 16, "min_gain": 20.0, "order_recursive": True, "threads": 1}


def sample_patches(folder: Path, total: int, random: np.random.Generator) -> np.ndarray:
    """Draw about `total` zero-mean patches, half from each set, in all eight orientations. Flat ones are left out."""
    drawn = []
    for kind in "grey", "colour":
        paths = sorted((folder / kind).glob("*.png"))
        for path in paths:
            picture = np.asarray(Image.open(path).convert("L"), np.float32)
            for turned in (np.rot90(side, turns) for side in (picture, picture.T) for turns in range(4)):
                windows = sliding_window_view(turned, (SIDE, SIDE))
                corners = random.integers(windows.shape[:2], size=(total // (16 * len(paths)), 2))
                patches = windows[tuple(corners.T)].reshape(-1, SIDE * SIDE)
                patches -= patches.mean(axis=1, keepdims=True)
                drawn.append(patches[np.linalg.norm(patches, axis=1) > 1.5 * RULES["min_gain"]])
    return np.concatenate(drawn)


def arrange(members: np.ndarray, together: np.ndarray) -> np.ndarray:
    """Order atoms by spectral bisection, so that each half of the entropy coder's tree holds atoms used together.

    The half that is used more comes first, and atom 0 stays in front.
    """
    if len(members) == 1:
        return members
    affinity = together[np.ix_(members, members)] + 1e-3
    scales = affinity.sum(axis=1) ** -0.5
    position = np.linalg.eigh(affinity * scales * scales[:, None])[1][:, -2] * scales
    uses = together[members].sum(axis=1)
    if uses[position > np.median(position)].sum() > uses[position < np.median(position)].sum():
        position = -position
    position[members == 0] = -np.inf
    halves = np.split(members[np.argsort(position)], 2)
    return np.concatenate([arrange(half, together) for half in halves])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with grey/ and colour/")
    parser.add_argument("output", type=Path)
    parser.add_argument("--atoms", type=int, default=1024, help="a power of two")
    parser.add_argument("--patches", type=int, default=1_500_000)
    parser.add_argument("--iterations", type=int, default=120)
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    patches = sample_patches(arguments.data, arguments.patches, random)
    learner = KSVD(arguments.atoms - 1, max_iter=arguments.iterations, random_state=random, **RULES).fit(patches)
    print(f"{len(patches):,} patches; relative error {learner.error_[0]:.4f} to {learner.error_[-1]:.4f}")

    atoms = np.vstack([np.full(SIDE * SIDE, 1 / SIDE, np.float32), learner.components_])
    used = (omp(atoms.T, patches.T, **RULES) != 0).astype(np.float32)
    together = (used / used.sum(axis=0).clip(1) @ used.T).toarray()
    np.fill_diagonal(together, 0)
    np.save(arguments.output, np.ascontiguousarray(atoms[arrange(np.arange(len(atoms)), together)].T, "<f2"))


if __name__ == "__main__":
    main()
