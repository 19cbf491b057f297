"""``reproduce mrf``: Figures 12 to 15 of Wang, Li, Ni and Huang."""

from pathlib import Path
from statistics import fmean

import blindpress as bp
from blindpress.crypto.keys import Key
from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.audit import mrf_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.pictures import read_grey_square
from blindpress.lab.reproduce import mrf_example
from blindpress.lab.reproduce import mrf_figures as figures
from blindpress.lab.reproduce.mrf_points import AS_IN_THE_PAPER, Picture, Point, baseline, front, offered, peer
from blindpress.lab.reproduce.report import Comparison, Report
from blindpress.lab.reproduce.steps import announced
from blindpress.native.workers import Workers

NAMES = ("lena", "barbara", "airplane", "baboon", "tree", "milkdrop_rescaled", "boat", "goldhill", "peppers")
_SIDE = 100
_TOLERANCE = 1.1
_PAPER_RANKING = ["pixel", "block", "uniform", "random"]
_BELOW_PAPER = ("rd0.1", "rd0.2")
_PRIMER = (
    "The relay keeps a share Rd of an encrypted black-and-white picture's pixels, and sends only an LDPC syndrome of "
    "those, from a code of rate Rc. The receiver solves for the picture, with a Markov random field as its model. BER "
    "is the share of pixels that come back wrong, and bpp is bits a pixel."
)


def run(data: Path | None, output: Path, threads: int | None) -> Report:
    """Write the figures and their CSV files into `output`. `data` holds some of the `NAMES` as PNG files."""
    charts.require_matplotlib()
    pictures, key = find_pictures(data) if data else _stand_ins(), Key.generate()
    with Workers(threads) as workers:
        every = list(pictures.values())
        groups = [every[start : start + workers.count] for start in range(0, len(every), workers.count)]
        measured = [
            each
            for group in announced(groups, "rounds of pictures")
            for each in workers.map(lambda picture: _measure(picture, key), group)
        ]
    samplers, methods = (dict(zip(pictures, each, strict=True)) for each in zip(*measured, strict=True))
    first, *others = pictures
    example = mrf_example.work_through(pictures[first], key)
    ranking, ranking_findings = _rank(samplers)
    comparisons = [*_example_rows(first, example, methods), *ranking, *_set_rows(methods)]
    findings = [
        *ranking_findings,
        "Payload counts doped bits and checks, as the paper does. A whole file adds the wrapped key, tags and framing, "
        "which weigh heavily on a picture of 10,000 pixels. The payload of layered includes its lengths and tags, and "
        "that of JBIG its header. That of G4 leaves out its TIFF file's.",
        f"{figures.STAND_IN} The baseline sees the plain picture, unless marked ciphertext.",
        f"A figure counts as reproduced if ours is no more than {_TOLERANCE - 1:.0%} worse.",
    ]
    if not data:
        findings.insert(
            0,
            "The pictures are stand-ins, so their figures do not compare with the paper's. The originals are classic "
            f"test images, most from the USC-SIPI database: pass a folder with {', '.join(NAMES)} as PNG to --data.",
        )
    return Report(
        title="MRF: lossy compression of encrypted binary images",
        citation="Wang, Li, Ni and Huang, A new MRF-based lossy compression for encrypted binary images, 2019",
        figures=[
            figures.panels(samplers, "Figure 12: the four down-samplers, for Rd from 0.3 to 1.", output / "figure12"),
            *mrf_example.figures(example, first, output),
            figures.side_by_side({name: pictures[name] for name in others[:2] or [first]}, methods, output),
            figures.panels(methods, "Figure 15: the scheme against its baselines.", output / "figure15", "log"),
        ],
        comparisons=comparisons,
        findings=findings,
        primer=_PRIMER,
    )


def find_pictures(data: Path) -> dict[str, Picture]:
    """Read the classic pictures as the paper has them: 100 x 100, and white from 128 up."""
    paths = {name: min(found) for name in NAMES if (found := list(data.rglob(f"{name}.png")))}
    if not paths:
        raise UsageError(f"{quoted(data)} holds none of {', '.join(NAMES)} as PNG", "add one, or leave --data out")
    return {name: read_grey_square(path, _SIDE) >= 128 for name, path in paths.items()}


def _stand_ins() -> dict[str, Picture]:
    landscapes = {f"landscape {seed}": samples.photograph(_SIDE, _SIDE, seed) >= 128 for seed in (1, 2)}
    return {"text": samples.document(900, 900)[155 : 155 + _SIDE, 150 : 150 + _SIDE].copy(), **landscapes}


def _measure(picture: Picture, key: Key) -> tuple[dict[str, list[Point]], dict[str, list[Point]]]:
    """Return the points of each sampler, and those of each method."""
    samplers: dict[str, list[Point]] = {
        sampler: offered(picture, key, **AS_IN_THE_PAPER, sampler=sampler) for sampler in figures.SAMPLERS
    }
    methods = {
        figures.PAPER: samplers["pixel"],
        figures.TUNED: offered(picture, key, **AS_IN_THE_PAPER, preset="tuned"),
        figures.LAYERED: offered(picture, key, scheme="layered"),
    }
    noise = mrf_leaks.as_sent(first_page(bp.encrypt(picture, key, scheme="mrf", offers="none")))
    methods[figures.JPEG_PEER] = [baseline(picture, quality) for quality in range(1, 101)]
    methods[figures.LOSSLESS_PEER] = [baseline(picture)]
    methods[figures.CIPHER_PEER] = [baseline(noise, quality) for quality in range(1, 101, 11)]
    in_range = {
        name: [each for each in points if each.setting not in _BELOW_PAPER] for name, points in samplers.items()
    }
    return in_range, methods


def _example_rows(name: str, example: mrf_example.Example, methods: figures.Results) -> list[Comparison]:
    def describe(point: Point) -> str:
        return f"{point.payload_bpp:.3f} bpp (file {point.file_bpp:.3f}), BER {point.ber:.4f}"

    searched, tuned = (figures.at_setting(methods[name][each], "rd0.9") for each in (figures.PAPER, figures.TUNED))
    label, point, sweeps = f"{name}, Rd 0.9, Rc 0.625", example.point, len(example.beliefs)
    rows = [
        Comparison(
            label,
            "0.381 bpp, BER 0.006",
            describe(point),
            max(point.payload_bpp / 0.381, point.ber / 0.006) <= _TOLERANCE,
        ),
        Comparison(f"{label}, sweeps", "91", str(sweeps), sweeps / 91 <= _TOLERANCE),
    ]
    return [
        *(row if name == "lena" else Comparison(row.quantity, "not given", row.ours) for row in rows),
        Comparison(f"{name}, Rd 0.9, Rc searched", "not given", describe(searched)),
        Comparison(f"{name}, Rd 0.9, tuned preset", "not given", describe(tuned)),
    ]


def _rank(samplers: figures.Results) -> tuple[list[Comparison], list[str]]:
    errors = [figures.mean_errors(each) for each in samplers.values()]
    means = {sampler: fmean(each[sampler] for each in errors) for sampler in figures.SAMPLERS}
    ranking = sorted(means, key=means.__getitem__)
    wins = sum(min(each, key=each.__getitem__) == "pixel" for each in errors)
    rows = [
        Comparison("Samplers, best first", ", ".join(_PAPER_RANKING), ", ".join(ranking), ranking == _PAPER_RANKING),
        Comparison("The pixel sampler is the best on", "most", f"{wins} of {len(errors)}", 2 * wins > len(errors)),
    ]
    return rows, [f"Mean BER at equal payload: {', '.join(f'{each} {means[each]:.4f}' for each in ranking)}."]


def _set_rows(methods: figures.Results) -> list[Comparison]:
    rows = []
    for method in (figures.PAPER, figures.TUNED, figures.LAYERED, figures.LOSSLESS_PEER):
        exact = [each[method][-1] for each in methods.values()]
        payload, file = fmean(each.payload_bpp for each in exact), fmean(each.file_bpp for each in exact)
        rows.append(
            Comparison(f"Exact, mean of {len(exact)}: {method}", "not given", f"{payload:.3f} bpp (file {file:.3f})")
        )
    pairs = [{name: each[name] for name in (figures.PAPER, figures.JPEG_PEER)} for each in methods.values()]
    wins = sum(errors[figures.PAPER] < errors[figures.JPEG_PEER] for errors in map(figures.mean_errors, pairs))
    smallest = min(front(each[figures.CIPHER_PEER])[0][0] for each in methods.values())
    share, name = wins / len(pairs), peer().name
    return [
        *rows,
        Comparison(
            f"Paper preset beats JPEG then {name} on",
            "8 of 11",
            f"{wins} of {len(pairs)}",
            share * _TOLERANCE >= 8 / 11,
        ),
        Comparison(f"{name} on ciphertext", "over 1 bpp", f"{smallest:.2f} bpp or more", smallest > 1),
    ]
