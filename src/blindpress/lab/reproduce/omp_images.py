"""Section 5.2 of Nakachi and Kiya: modelling an image (Figures 6 to 8), and what the relay sees of it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.keys import Key
from blindpress.images.quality import psnr_db
from blindpress.lab import charts
from blindpress.lab.audit import sparse_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.reproduce.report import Figure
from blindpress.lab.reproduce.steps import announced
from blindpress.lab.sheet import Panel, save_grid
from blindpress.owner.recipes import encrypt
from blindpress.sparse import (
    Coder,
    from_patches,
    overcomplete_dct,
    random_unitary,
    to_patches,
    trained_dictionary,
    unitary_bytes,
)

PAPER_DB = {0.049: 29.58, 0.375: 39.12}
SIZE = 64
OF_PIXELS, OF_ATOMS = "of the 64 pixels", "of the atoms"
VARIANTS = ("paper", "shuffled")


@dataclass(frozen=True)
class Model:
    """One sparse model of the picture, which aims at `paper_ratio` by one `definition`.

    `ratio` is the mean number of atoms in a patch over its 64 pixels, and `ratio_of_atoms` that number over the size
    of the dictionary, as the paper defines it.
    """

    method: str
    definition: str
    paper_ratio: float
    ratio: float
    ratio_of_atoms: float
    tolerance: float
    psnr_db: float


def secure_rotation() -> NDArray[np.float64]:
    return random_unitary(np.random.default_rng(0).bytes(unitary_bytes(SIZE)), SIZE)


def encrypted_views(picture: NDArray[np.uint8], output: Path) -> list[Figure]:
    """Draw Figures 6 and 7."""
    rotation, atoms = secure_rotation(), trained_dictionary().T[::4]
    rotated = from_patches(to_patches(picture) @ rotation.T, *picture.shape)
    sheets = {
        6: ("every fourth atom, plain and encrypted.", _mosaic(atoms), _mosaic(atoms @ rotation.T)),
        7: ("the picture, plain and encrypted.", picture, 128 + rotated / 3),
    }
    drawn = []
    for number, (caption, plain, hidden) in sheets.items():
        path = output / f"figure{number}.png"
        save_grid(path, [Panel("plain", "", plain), Panel("encrypted", "", hidden)], columns=2, side=432)
        drawn.append(Figure(f"Figure {number}: {caption}", path))
    return drawn


def sparse_models(picture: NDArray[np.uint8], output: Path, threads: int | None) -> tuple[Figure, list[Model]]:
    """Draw Figure 8, at one tolerance for all patches. The means are not taken out: the flat atom counts."""
    rotation, trained, patches = secure_rotation(), trained_dictionary(), to_patches(picture).T.astype(np.float64)
    skew = np.random.default_rng(1).standard_normal((SIZE, SIZE)) / SIZE**0.5
    methods: dict[str, tuple[NDArray[Any], NDArray[Any], bool]] = {
        "OMP": (np.eye(SIZE), trained, False),
        "secure OMP": (rotation, trained, False),
        "non-unitary transform": (skew, trained, False),
        "secure, order-recursive": (rotation, trained, True),
        "secure, 256 cosines": (rotation, overcomplete_dct(), False),
    }
    cases = [(ratio, OF_PIXELS, method) for ratio in PAPER_DB for method in methods]
    cases += [(min(PAPER_DB), OF_ATOMS, method) for method in ("secure OMP", "secure, 256 cosines")]
    models, sheet = [], []
    for ratio, definition, method in announced(cases, "figure 8"):
        matrix, atoms, order_recursive = methods[method]
        coder, signals, fullness = Coder(matrix @ atoms), matrix @ patches, atoms.shape[1] / SIZE
        aim = ratio * fullness if definition == OF_ATOMS else ratio
        tolerance, codes = _at_ratio(coder, signals, aim, order_recursive=order_recursive, threads=threads)
        near = np.rint(from_patches((atoms @ codes).T, *picture.shape)).clip(0, 255)
        reached, score = codes.nnz / patches.size, psnr_db(picture, near, 255)
        models.append(Model(method, definition, ratio, reached, reached / fullness, tolerance, score))
        sheet.append(Panel(method, f"{ratio} {definition}, {score:.2f} dB", near))
    path, table = output / "figure8.png", output / "figure8.csv"
    save_grid(path, sheet, columns=len(methods))
    charts.save_table(table, [asdict(model) for model in models])
    return Figure("Figure 8: the picture from its sparse codes.", path, table), models


def leaks(picture: NDArray[np.uint8], output: Path) -> tuple[Figure, dict[str, dict[str, float]]]:
    """Encrypt with a fresh key, play the relay, and return the PSNR by variant and method."""
    scores: dict[str, dict[str, float]] = {}
    sheet = []
    for variant in VARIANTS:
        sealed = encrypt(picture, Key.generate(), scheme="sparse", variant=variant, allow_leakage=True)
        page = first_page(sealed)
        views = {
            "patch norms": sparse_leaks.from_patch_norms(page)[..., 0],
            "ciphertext alone": sparse_leaks.from_ciphertext(page)[..., 0],
            "known dictionary": sparse_leaks.from_known_dictionary(page, trained_dictionary())[..., 0],
        }
        scores[variant] = {method: psnr_db(picture, view, 255) for method, view in views.items()}
        sheet += [
            Panel(f"{variant}: {method}", f"{scores[variant][method]:.1f} dB", view) for method, view in views.items()
        ]
    path, table = output / "leaks.png", output / "leaks.csv"
    save_grid(path, sheet, columns=3)
    charts.save_table(table, [{"variant": variant} | by_method for variant, by_method in scores.items()])
    return Figure("Not in the paper: what the relay rebuilds without the key.", path, table), scores


def _at_ratio(coder: Coder, signals: NDArray[np.float64], ratio: float, **rules: Any) -> tuple[float, Any]:
    """Bisect for the smallest tolerance whose sparsity ratio is at most `ratio`."""
    tight, loose = 0.01, 4096.0
    for _ in range(14):
        middle = (tight * loose) ** 0.5
        if coder.omp(signals, tolerance=middle, **rules).nnz > ratio * signals.size:
            tight = middle
        else:
            loose = middle
    return loose, coder.omp(signals, tolerance=loose, **rules)


def _mosaic(atoms: NDArray[Any]) -> NDArray[Any]:
    """Lay 256 atoms out in a square, each at full contrast and with a black border."""
    tiles = (128 + 127 * atoms / np.abs(atoms).max(axis=1, keepdims=True)).reshape(-1, 8, 8)
    return from_patches(np.pad(tiles, [(0, 0), (0, 1), (0, 1)]).reshape(len(tiles), -1), 16 * 9, 16 * 9)
