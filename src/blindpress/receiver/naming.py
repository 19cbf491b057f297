"""Which form a result takes under a given name."""

from pathlib import Path

from blindpress.files import PathLike
from blindpress.images.info import FileInfo, Format
from blindpress.images.writing import asks_for_conversion, default_format, default_suffix, format_for, own_suffix


def format_under(name: PathLike, info: FileInfo, *, as_itself: bool) -> Format | None:
    """Return the format that a name asks for, or None for the original's own if it can come back `as_itself`."""
    if as_itself and not asks_for_conversion(name, info):
        return None
    return format_for(name) if Path(name).suffix else default_format(info)


def default_name(name: str, info: FileInfo, *, as_itself: bool, extension: str | None = None) -> str:
    """Complete a name, so that it asks for `extension`, or else for a form that loses nothing.

    Examples
    --------
    >>> photo = FileInfo("cat.jpg", "jpeg")
    >>> [default_name(name, photo, as_itself=True) for name in ("a/cat.jpg", "small")]
    ['a/cat.jpg', 'small.jpg']
    >>> default_name("cat.jpg", photo, as_itself=False), default_name("cat.jpg", photo, as_itself=True, extension="tif")
    ('cat.jpg.png', 'cat.jpg.tif')
    """
    if extension:
        suffix = f".{extension.lstrip('.')}"
    elif not as_itself:
        suffix = default_suffix(info)
    elif name.rpartition("/")[2] == info.name.rpartition("/")[2]:
        return name
    else:
        suffix = Path(info.name.replace("\\", "/").replace("\0", "")).suffix[:16] or own_suffix(info)
    return name if name.lower().endswith(suffix.lower()) else name + suffix
