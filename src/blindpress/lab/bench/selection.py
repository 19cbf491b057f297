"""Which methods a run measures."""

from collections.abc import Sequence
from dataclasses import dataclass

from blindpress.errors import UsageError
from blindpress.lab.bench import codecs
from blindpress.lab.bench.methods import NOISE_VARIANCES, RATES_BPP, Analogue, Method, Outsider, Scheme

_CURVE_BPP = (0.1, *RATES_BPP, 3.0)


@dataclass(frozen=True)
class Selection:
    """The schemes and their settings, and the addresses of `outsiders`.

    `rates_bpp` replace the lossy cuts: the offers under ``offers="all"``, and the usual rates of sparse.
    """

    schemes: Sequence[str] = ("layered",)
    efforts: Sequence[str] = ("default",)
    offers: str = "exact"
    rates_bpp: Sequence[float] = ()
    variances: Sequence[float] = NOISE_VARIANCES
    outsiders: Sequence[str] = ()

    def methods(self, threads: int) -> list[Method]:
        """Return the schemes, then the outsiders, then the codecs that they are compared with."""
        found = [method for scheme in self.schemes for method in self._of_scheme(scheme, threads)]
        found += [Outsider(address, threads) for address in self.outsiders]
        found += [codec(threads) for codec in codecs.LOSSLESS]
        if self.offers == "all" or "sparse" in self.schemes or self.rates_bpp:
            found += [codecs.LossyJpeg2000(threads, self.rates_bpp or _CURVE_BPP), codecs.Avif(threads)]
        names = [method.name for method in found]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"two methods are named {twice[0]!r}", "give the class another name attribute")
        return found

    def _of_scheme(self, scheme: str, threads: int) -> list[Method]:
        if scheme == "deepnc":
            return [Analogue(scheme, threads, self.variances)]
        if scheme == "sparse":  # Nothing that it writes leaves this process.
            return [Scheme(scheme, threads, self.rates_bpp or RATES_BPP, scheme=scheme, allow_leakage=True)]
        variants = {f"layered {effort}": {"effort": effort} for effort in self.efforts}
        found: list[Method] = []
        for name, options in (variants if scheme == "layered" else {scheme: {"preset": "tuned"}}).items():
            found.append(Scheme(name, threads, (), scheme=scheme, **options))
            if self.offers == "all":
                found.append(Scheme(f"{name} (all)", threads, self.rates_bpp, scheme=scheme, offers="all", **options))
        return found
