"""``reproduce deepnc``: Figures 3 to 6 of Vien, Nguyen and Nguyen, and which of their claims hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.pictures import middle
from blindpress.lab.reproduce import deepnc_figures
from blindpress.lab.reproduce.deepnc_figures import ALPHAS, EVES, UPSCALERS, VARIANCES
from blindpress.lab.reproduce.deepnc_link import ALPHA_ERROR, Link, Listener, Picture, Trial
from blindpress.lab.reproduce.report import Comparison, Report
from blindpress.schemes.deepnc import references

BOB, EVE = Listener.BOB, Listener.EVE
MIN_PICTURES, MAX_PICTURES, MAX_SIDE = 4, 20, 768
# The pictures and the networks differ from the paper's, so a figure this close counts as reproduced.
TOLERANCE_DB = 2
_PRIMER = (
    "Alice shrinks a picture, mixes a share alpha of it with a reference picture, and sends that over a noisy channel. "
    "Bob knows the reference and alpha; he unmixes, and enlarges by a network or bicubically. Eve listens, and has to "
    "guess. A lead is a difference of PSNR. The pad is our keyed replacement for the mix."
)


@dataclass(frozen=True)
class Claim:
    quantity: str
    paper_db: float
    ours_db: float


def run(data: Path | None, output: Path, threads: int | None) -> Report:
    """Write the figures and their CSV files into `output`. `data` holds Kodak's pictures, or else any photographs."""
    charts.require_matplotlib()
    store = _store(data) if data else _stand_ins()
    link = Link(store, threads)
    figures, claims = deepnc_figures.draw(link, output), _claims(link)
    comparisons = [Comparison(claim.quantity, f"{claim.paper_db} dB", f"{claim.ours_db:.1f} dB") for claim in claims]
    charts.save_table(output / "comparison.csv", [vars(row) for row in comparisons])
    findings = [
        f"{len(link.pictures)} pictures were sent, and one more was the reference. Compact networks stand in for DnCNN "
        f"and VDSR. Eve's alpha is {ALPHA_ERROR} too high; the paper's text gives no figure for her error.",
        _verdict(claims),
        *_trends(link),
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


def _claims(link: Link) -> list[Claim]:
    def gap(first: Trial, second: Trial) -> float:
        return link.score(first) - link.score(second)

    def lead(variance: float, upscaler: str) -> float:
        return gap(Trial(BOB, variance, upscaler), Trial(EVE, variance, upscaler))

    largest = max(gap(Trial(BOB, noise), Trial(eve, noise, "bicubic")) for noise in VARIANCES for eve in EVES)
    return [
        Claim("Bob's largest lead over Eve", 32, largest),
        Claim("Eve's loss from a wrong reference, no noise", 7, gap(Trial(EVE), Trial(Listener.EVE_FIRST))),
        Claim("Bob's lead, network, variance 0.1", 3, lead(0.1, "network")),
        Claim("Bob's lead, network, variance 0.2", 2, lead(0.2, "network")),
        Claim("Bob's lead, bicubic, variance 0.1", 14, lead(0.1, "bicubic")),
        Claim("Bob's lead, bicubic, variance 0.2", 13, lead(0.2, "bicubic")),
        Claim("Eve's PSNR at alpha 0.5, variance 0.1", 14, link.score(Trial(EVE, 0.1))),
        Claim("Eve's PSNR at alpha 0.7, variance 0.2", 14, link.score(Trial(EVE, 0.2, alpha=0.7))),
        Claim("Bob's loss from scale 4 to 10, no noise", 4, gap(Trial(BOB), Trial(BOB, scale=10))),
        Claim("Bob's loss from scale 4 to 10, variance 0.2", 1, gap(Trial(BOB, 0.2), Trial(BOB, 0.2, scale=10))),
    ]


def _verdict(claims: Sequence[Claim]) -> str:
    close = [claim.quantity for claim in claims if abs(claim.ours_db - claim.paper_db) <= TOLERANCE_DB]
    count = f"Of the paper's {len(claims)} figures, we reproduce {len(close)} to within {TOLERANCE_DB} dB"
    return f"{count}: {'; '.join(close)}." if close else f"{count}."


def _trends(link: Link) -> list[str]:
    network, bicubic = ([link.score(Trial(BOB, noise, upscaler)) for noise in VARIANCES] for upscaler in UPSCALERS)
    by_alpha = [link.score(Trial(BOB, 0.1, alpha=alpha)) for alpha in ALPHAS]
    return [
        f"The network gains Bob {network[0] - bicubic[0]:+.2f} dB over bicubic without noise, and "
        f"{network[-1] - bicubic[-1]:+.2f} dB at variance {VARIANCES[-1]}; the paper finds a gain in noise too.",
        f"At variance 0.1, Bob goes from {by_alpha[0]:.1f} to {by_alpha[-1]:.1f} dB as alpha goes from {ALPHAS[0]} to "
        f"{ALPHAS[-1]}; the paper has him gain.",
    ]


def _secrecy(link: Link) -> list[str]:
    searches = [link.search(index, Trial(EVE, noise)) for index in range(len(link.pictures)) for noise in VARIANCES]
    found = sum(reference is link.store[-1] for reference, _ in searches)
    against_pad = max(link.score(Trial(Listener.EVE_PAD, noise)) for noise in VARIANCES)
    return [
        f"An Eve who searches the store finds the reference {found} times of {len(searches)}. Without noise she gets "
        f"{link.score(Trial(Listener.EVE_SEARCHING)):.1f} dB, and Bob {link.score(Trial(BOB)):.1f}.",
        f"Against the pad, Eve gets at most {against_pad:.1f} dB. The mean colour gets {link.blind_score():.1f}.",
    ]
