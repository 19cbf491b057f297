"""The table of schemes. Roles are imported by name, so that each loads only what it needs."""

import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args

import msgspec

from blindpress.arguments import check_types
from blindpress.container.page import StoredPage
from blindpress.container.proofs import Tree, held
from blindpress.errors import FormatError, LeakageError, UsageError, needing_extra
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Offers, Options, Owner, Receiver, Relay

Role = Literal["Encrypt", "Compress", "Decrypt"]
Page = TypeVar("Page")

_SAMPLES_AT_ONCE = 1 << 25


@dataclass(frozen=True)
class Scheme:
    """A scheme's name in files and options, and its folder.

    Attributes
    ----------
    exact
        Whether it can return the very samples, and so gets them narrowed. The others get continuous tones.
    receipts
        Whether its receiver can measure a page for the relay.
    feedback
        Whether its receiver can pull a page that nobody has measured, by asking the relay for bits until it decodes.
    keeps_files
        Whether it takes any file and gives all of it back. The others take only a file's pictures.
    """

    name: str
    package: str
    exact: bool
    receipts: bool
    feedback: bool = False
    keeps_files: bool = False

    def owner(self) -> Owner:
        return cast(Owner, _module(self.package, "owner"))

    def relay(self) -> Relay:
        return cast(Relay, _module(self.package, "relay"))

    def receiver(self) -> Receiver:
        return cast(Receiver, _module(self.package, "receiver"))

    def cut(self, page: StoredPage, request: Cut, options: Options, workers: Workers) -> StoredPage:
        """Have the relay cut a page, and renew its proof if it has one."""
        return self.reduced(page, self.relay().cut(page, request, options, workers))

    def reduced(self, page: StoredPage, sections: Sequence[bytes]) -> StoredPage:
        """Return a page with sections that hold no tag which it did not."""
        smaller = replace(page, sections=sections)
        if page.proof is None:
            return smaller
        tags = self.relay().tags
        return replace(smaller, proof=Tree(tags(page), page.proof).proof(held(tags(smaller))))

    def page_groups(self, pages: Iterable[Page], samples: Callable[[Page], int], threads: int) -> Iterator[list[Page]]:
        """Group the pages that are to be coded at once, as far as memory allows.

        Each step of an exact decode waits for the one before, so threads do best with a page each.
        """
        group: list[Page] = []
        for page in pages:
            group.append(page)
            with_one_more_like_it = sum(map(samples, group)) + samples(page)
            if not self.exact or len(group) == threads or with_one_more_like_it > _SAMPLES_AT_ONCE:
                yield group
                group = []
        if group:
            yield group

    def options_type(self, role: Role) -> type[Options]:
        return getattr(_module(self.package, "options"), role, Options)

    def options(self, role: Role, given: Mapping[str, Any]) -> Options:
        """Check keyword arguments, or the text of flags, against the scheme's settings for a role."""
        kind = self.options_type(role)
        for name in given.keys() - kind.__struct_fields__:
            owners = [scheme.name for scheme in SCHEMES.values() if name in scheme.options_type(role).__struct_fields__]
            if not owners:
                raise UsageError(f"{role.lower()} has no option {name!r}", f"see blindpress {role.lower()} --help")
            raise UsageError(f"the option {name!r} belongs to {' and '.join(owners)}, and the scheme is {self.name}")
        try:
            return msgspec.convert(given, kind, strict=False, dec_hook=lambda _, value: Path(value))
        except msgspec.ValidationError as error:
            if isinstance(error.__cause__, UsageError):  # From the settings' own __post_init__.
                raise error.__cause__ from None
            reason, _, name = str(error).partition(" - at `$.")
            cause = f"the option {name.rstrip('`')!r} is wrong: {reason}" if name else reason
            raise UsageError(cause, f"see blindpress {role.lower()} --help") from None


SCHEMES = {
    scheme.name: scheme
    for scheme in [
        Scheme("layered", "layered", exact=True, receipts=True, feedback=True, keeps_files=True),
        Scheme("mrf", "mrf", exact=True, receipts=True),
        Scheme("sparse", "secure_omp", exact=False, receipts=False),
        Scheme("deepnc", "deepnc", exact=False, receipts=False),
    ]
}
DEFAULT_SCHEME = "layered"


def for_encryption(name: str, offers: str, allow_leakage: bool, options: Mapping[str, Any]) -> tuple[Scheme, Options]:
    """Return the scheme that an owner asked for and its settings, if they leak no more than was allowed."""
    check_types(scheme=(name, str), offers=(offers, str), allow_leakage=(allow_leakage, bool))
    if name not in SCHEMES:
        raise UsageError(f"there is no scheme {name!r}", f"choose from {', '.join(SCHEMES)}")
    if offers not in get_args(Offers):
        raise UsageError(f"offers is {offers!r}", f"choose from {', '.join(get_args(Offers))}")
    settings = SCHEMES[name].options("Encrypt", options)
    if (leakage := settings.leakage()) and not allow_leakage:
        raise LeakageError(f"the {name} scheme does not hide the picture: {leakage}")
    return SCHEMES[name], settings


def stored(name: str) -> Scheme:
    """Return the scheme that a file names."""
    if name not in SCHEMES:
        raise FormatError(f"the file uses the scheme {name!r}, which this blindpress lacks", "upgrade blindpress")
    return SCHEMES[name]


@functools.cache
def _module(package: str, role: str) -> object:
    with needing_extra("this scheme", "papers"):
        return importlib.import_module(f"blindpress.schemes.{package}.{role}")
