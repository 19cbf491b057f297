"""``reproduce deepnc``: Figures 3 to 6 of Vien, Nguyen and Nguyen, and which of their claims hold."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.pictures import middle
from blindpress.lab.reproduce import deepnc_figures
from blindpress.lab.reproduce.deepnc_figures import ALPHAS, EVES, UPSCALERS, VARIANCES
from blindpress.lab.reproduce.deepnc_link import ALPHA_ERROR, Link, Listener, Picture, Trial
from blindpress.lab.reproduce.report import Comparison, Report
from blindpress.lab.reproduce.steps import announced
from blindpress.schemes.deepnc import references

BOB, EVE = Listener.BOB, Listener.EVE
MIN_PICTURES, MAX_PICTURES, MAX_SIDE = 4, 20, 768
_SIDE_FOR_VDSR = 256
# The pictures and the networks differ from the paper's, so a figure this close counts as reproduced.
TOLERANCE_DB = 2
_PRIMER = (
    "Alice shrinks a picture, mixes a share alpha of it with a reference picture, and sends that over a noisy channel. "
    "Bob knows the reference and alpha; he unmixes, and enlarges by a network or bicubically. Eve listens, and has to "
    "guess. A lead is a difference of PSNR. The pad is our keyed replacement for the mix."
)


def run(data: Path | None, output: Path, threads: int | None) -> Report:
    """Write the figures and their CSV files into `output`. `data` holds Kodak's pictures, or else any photographs."""
    charts.require_matplotlib()
    store = _store(data) if data else _stand_ins()
    link = Link(store, threads)
    figures, comparisons = deepnc_figures.draw(link, output), _figures(link) + _trends(link)
    crops = [middle(picture, _SIDE_FOR_VDSR) for picture in store[-MIN_PICTURES:]]
    ours, theirs = Link(crops, threads), Link(crops, threads, "dncnn", "vdsr")
    figures.insert(2, deepnc_figures.compare_networks({"our networks": ours, "DnCNN and VDSR": theirs}, output))
    findings = [
        f"{len(link.pictures)} pictures were sent, and one more was the reference. Eve's alpha is {ALPHA_ERROR} too "
        "high; the paper's text gives no figure for her error.",
        _networks(ours, theirs),
        f"A figure within {TOLERANCE_DB} dB of the paper's counts as reproduced.",
        _luck_of_a_wrong_alpha(link),
        *_secrecy(link),
    ]
    if not data:
        findings.insert(
            0,
            "The pictures are stand-ins. The paper's come with MATLAB's Image Processing Toolbox; pass a folder of "
            "those, or of Kodak's (github.com/imazen/codec-corpus), as --data.",
        )
    return Report(
        title="Deep-NC: small, mixed pictures over a noisy channel",
        citation="Vien, Nguyen and Nguyen, A lightweight secure image super resolution using network coding",
        figures=figures,
        comparisons=comparisons,
        findings=findings,
        primer=_PRIMER,
    )


def _stand_ins() -> list[Picture]:
    """Return landscapes. The reference is upside down, or it would be so like the others that the mix hid nothing."""
    *pictures, reference = (samples.photograph(96, 144, seed, colour=True) for seed in range(MIN_PICTURES))
    return [*pictures, reference[::-1].copy()]


def _store(data: Path) -> list[Picture]:
    paths = sorted(data.rglob("kodim*.png")) or sorted(
        path for path in data.rglob("*") if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
    )
    if len(paths) < MIN_PICTURES:
        raise UsageError(f"{quoted(data)} holds fewer than {MIN_PICTURES} pictures", "add some, or leave --data out")
    return [middle(references.read(path), MAX_SIDE) for path in paths[:MAX_PICTURES]]


def _figures(link: Link) -> list[Comparison]:
    def gap(first: Trial, second: Trial) -> float:
        return link.score(first) - link.score(second)

    def lead(variance: float, upscaler: str) -> float:
        return gap(Trial(BOB, variance, upscaler), Trial(EVE, variance, upscaler))

    largest = max(gap(Trial(BOB, noise), Trial(eve, noise, "bicubic")) for noise in VARIANCES for eve in EVES)
    claims = [
        ("Bob's largest lead over Eve", 32, largest),
        ("Eve's loss from a wrong reference, no noise", 7, gap(Trial(EVE), Trial(Listener.EVE_FIRST))),
        ("Bob's lead, network, variance 0.1", 3, lead(0.1, "network")),
        ("Bob's lead, network, variance 0.2", 2, lead(0.2, "network")),
        ("Bob's lead, bicubic, variance 0.1", 14, lead(0.1, "bicubic")),
        ("Bob's lead, bicubic, variance 0.2", 13, lead(0.2, "bicubic")),
        ("Eve's PSNR at alpha 0.5, variance 0.1", 14, link.score(Trial(EVE, 0.1))),
        ("Eve's PSNR at alpha 0.7, variance 0.2", 14, link.score(Trial(EVE, 0.2, alpha=0.7))),
        ("Bob's loss from scale 4 to 10, no noise", 4, gap(Trial(BOB), Trial(BOB, scale=10))),
        ("Bob's loss from scale 4 to 10, variance 0.2", 1, gap(Trial(BOB, 0.2), Trial(BOB, 0.2, scale=10))),
    ]
    return [
        Comparison(quantity, f"{paper_db} dB", f"{ours_db:.1f} dB", abs(ours_db - paper_db) <= TOLERANCE_DB)
        for quantity, paper_db, ours_db in claims
    ]


def _trends(link: Link) -> list[Comparison]:
    """Test what the paper says holds everywhere, by the least of each difference."""

    def gaps(pairs: Iterable[tuple[Trial, Trial]]) -> list[float]:
        return [link.score(first) - link.score(second) for first, second in pairs]

    def lead(**settings: Any) -> tuple[Trial, Trial]:
        return Trial(BOB, **settings), Trial(EVE, **settings)

    noises, steps = (0.1, 0.2), list(itertools.pairwise(ALPHAS))
    trends = {
        "Bob's lead at any noise": gaps(lead(variance=noise, upscaler=by) for noise in VARIANCES for by in UPSCALERS),
        "Bob's lead at any alpha": gaps(lead(variance=noise, alpha=alpha) for noise in noises for alpha in ALPHAS),
        "The network's gain over bicubic at any noise": gaps(
            (Trial(BOB, noise), Trial(BOB, noise, "bicubic")) for noise in VARIANCES
        ),
        "Bob's gain from each step down in noise": gaps(
            (Trial(BOB, less), Trial(BOB, more)) for less, more in itertools.pairwise(VARIANCES)
        ),
        "Bob's gain from each step up in alpha": gaps(
            (Trial(BOB, noise, alpha=more), Trial(BOB, noise, alpha=less)) for noise in noises for less, more in steps
        ),
    }
    return [
        Comparison(name, "above 0", f"{min(db):.1f} to {max(db):.1f} dB", min(db) > 0) for name, db in trends.items()
    ]


def _networks(ours: Link, theirs: Link) -> str:
    gains = [ours.score(Trial(BOB, noise)) - theirs.score(Trial(BOB, noise)) for noise in VARIANCES]
    leads = [theirs.score(Trial(BOB, noise)) - theirs.score(Trial(EVE, noise)) for noise in (0.1, 0.2)]
    return (
        "DnCNN and VDSR are many times slower than our compact networks, which stand in for them in every figure but "
        f"one. There, on crops of {len(ours.pictures)} pictures, ours give Bob {min(gains):+.1f} to {max(gains):+.1f} "
        f"dB over the paper's. With the paper's, his lead at variance 0.1 and 0.2 is {leads[0]:.1f} and "
        f"{leads[1]:.1f} dB, where the paper has 3 and 2."
    )


def _luck_of_a_wrong_alpha(link: Link) -> str:
    bob, high, low = (
        link.score(Trial(listener, 0.2, alpha=0.3, alpha_error=error))
        for listener, error in ((BOB, ALPHA_ERROR), (EVE, ALPHA_ERROR), (EVE, -ALPHA_ERROR))
    )
    return (
        "Where Eve beats Bob in Figure 5, that is the method. Unmixing divides the noise by alpha, so an alpha that is "
        "too high divides it by more, at the price of a little of the reference. At alpha 0.3 and variance 0.2, Bob "
        f"has {bob:.1f} dB, an Eve who is {ALPHA_ERROR} too high {high:.1f}, and one who is as much too low "
        f"{low:.1f}. The paper's equation (6) allows either sign."
    )


def _secrecy(link: Link) -> list[str]:
    cases = announced(list(itertools.product(range(len(link.pictures)), VARIANCES)), "Eve's search")
    searches = [link.search(index, Trial(EVE, noise)) for index, noise in cases]
    found = sum(reference is link.store[-1] for reference, _ in searches)
    against_pad = max(link.score(Trial(Listener.EVE_PAD, noise)) for noise in VARIANCES)
    return [
        f"An Eve who searches the store finds the reference {found} times of {len(searches)}. Without noise she gets "
        f"{link.score(Trial(Listener.EVE_SEARCHING)):.1f} dB, and Bob {link.score(Trial(BOB)):.1f}.",
        f"Against the pad, Eve gets at most {against_pad:.1f} dB. The mean colour gets {link.blind_score():.1f}.",
    ]
