"""Keys as people have them: age identities and SSH keys, bare or under a passphrase."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import pyrage

from blindpress import files
from blindpress.container.limits import MAX_RECIPIENTS, check_limit
from blindpress.errors import BadKeyError, UsageError, WrongKeyError

Passphrase = str | Callable[[], str] | None

_SSH_PRIVATE = "-----BEGIN OPENSSH PRIVATE KEY-----"
_KEY_HINT = "give a file from blindpress keygen or age-keygen, or an OpenSSH Ed25519 or RSA private key"


class Key:
    """The secret that opens a file: one or more age identities, or an SSH private key.

    Make one with `generate`, `load` or `parse`.

    Attributes
    ----------
    recipients : list of str
        The public keys, which are all that an owner needs in order to encrypt.

    Examples
    --------
    >>> key = Key.generate()
    >>> key.recipient[:4]
    'age1'
    >>> Key.parse(key.export()).recipient == key.recipient
    True
    """

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = list(secrets)
        self._identities, self.recipients = map(list, zip(*map(_identity, secrets), strict=True))

    def __repr__(self) -> str:
        return f"<Key for {', '.join(self.recipients)}>"

    def __reduce__(self) -> tuple[type[Self], tuple[list[str]]]:
        return type(self), (self._secrets,)

    @property
    def recipient(self) -> str:
        """The first public key."""
        return self.recipients[0]

    @classmethod
    def generate(cls) -> Self:
        """Make a new X25519 identity."""
        return cls([str(pyrage.x25519.Identity.generate())])

    @classmethod
    def parse(cls, contents: str | bytes, passphrase: Passphrase = None) -> Self:
        """Read the contents of a key file. A callable `passphrase` is called only if one is needed."""
        data = os.fsencode(contents)
        if data.lstrip().startswith(files.AGE_ENCRYPTED):
            data = _unlock(data.lstrip(), passphrase)
        lines = _lines(data)
        if _SSH_PRIVATE in lines:
            return cls([_unlock_ssh("\n".join(lines).encode(), passphrase)])
        if not lines:
            raise BadKeyError("the key file holds no key", _KEY_HINT)
        return cls(lines)

    @classmethod
    def load(cls, path: files.PathLike, passphrase: Passphrase = None) -> Self:
        """Read a key file."""
        contents = _read(path)
        with files.naming(path):
            return cls.parse(contents, passphrase)

    @classmethod
    def join(cls, keys: Iterable["Key"]) -> Self:
        """Return a key that opens whatever any of `keys` opens."""
        return cls([secret for key in keys for secret in key._secrets])

    def export(self, passphrase: str | None = None) -> bytes:
        """Return the contents of a key file that age reads too."""
        text = "".join(
            f"# public key: {public}\n{secret}\n" for public, secret in zip(self.recipients, self._secrets, strict=True)
        )
        if passphrase is None:
            return text.encode()
        if not passphrase:
            raise UsageError("the passphrase is empty", "give one, or save the key without")
        return pyrage.passphrase.encrypt(text.encode(), passphrase, armored=True)

    def save(self, path: files.PathLike, passphrase: str | None = None) -> None:
        """Write a key file that only this user can read. No existing file is ever replaced."""
        if Path(path).is_file():
            raise UsageError(f"{files.quoted(path)} already exists", "choose another name for the new key")
        with files.create(path, private=True) as file:
            file.write(self.export(passphrase))

    def unwrap(self, wrapped_key: bytes) -> bytes:
        """Return the file key inside an age message."""
        try:
            return pyrage.decrypt(wrapped_key, self._identities)
        except (pyrage.DecryptError, OSError):
            raise WrongKeyError("the file was not encrypted to this key") from None


Recipients = Key | str | Sequence[Key | str]


def public_keys(recipients: Recipients) -> list[str]:
    """List the distinct public keys of a key, a recipient, or several of either."""
    found: list[str] = []
    for each in recipients if isinstance(recipients, list | tuple) else [recipients]:
        if not isinstance(each, Key | str):
            raise UsageError(f"a {type(each).__name__} is not a key", "give a bp.Key or a public key such as age1...")
        found += each.recipients if isinstance(each, Key) else [each.strip()]
    if not found:
        raise UsageError("there is no one to encrypt to", "give a key or a recipient")
    found = list(dict.fromkeys(found))
    check_limit("recipients", len(found), MAX_RECIPIENTS)
    for public in found:
        _recipient(public)
    return found


def load_recipients(path: files.PathLike) -> list[str]:
    """Read a file with one public key on each line, and comments after ``#``."""
    lines = _lines(_read(path))
    with files.naming(path):
        return public_keys(lines)


def wrap(file_key: bytes, recipients: Sequence[str], attempts: int = 1) -> bytes:
    """Return an age message that holds `file_key`: the shortest of some `attempts`, since age pads each at random."""
    parsed = [_recipient(public) for public in recipients]
    return min((pyrage.encrypt(file_key, parsed) for _ in range(attempts)), key=len)


def _read(path: files.PathLike) -> bytes:
    if files.AGE_SECRET in os.fspath(path) or "PRIVATE KEY-----" in os.fspath(path):
        raise BadKeyError("a secret key was given in place of a file's name", "save it in a file, or in BLINDPRESS_KEY")
    with files.accessing("read", path), Path(path).open("rb") as file:
        contents = file.read(files.MAX_KEY_FILE_BYTES + 1)
    if len(contents) > files.MAX_KEY_FILE_BYTES:
        raise BadKeyError(f"{files.quoted(path)} is too large to be a key file", _KEY_HINT)
    return contents


def _lines(data: bytes) -> list[str]:
    lines = (line.strip() for line in data.decode("utf-8-sig", "replace").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _identity(secret: str) -> tuple[Any, str]:
    """Return pyrage's identity and its public key. No message quotes the text, which may be a damaged secret."""
    if secret.startswith(("age1", "ssh-")):
        raise BadKeyError("this is a public key", "give the secret key; a public key goes to encrypt -r or -R")
    try:
        if secret.startswith(_SSH_PRIVATE):
            from cryptography.hazmat.primitives import serialization as ssh  # Slow to import, and seldom needed.

            public = ssh.load_ssh_private_key(secret.encode(), None).public_key()
            text = public.public_bytes(ssh.Encoding.OpenSSH, ssh.PublicFormat.OpenSSH).decode()
            return pyrage.ssh.Identity.from_buffer(secret.encode()), text
        identity = pyrage.x25519.Identity.from_str(secret)
    except (pyrage.IdentityError, ValueError):
        raise BadKeyError("this is not a key that age can use", _KEY_HINT) from None
    return identity, str(identity.to_public())


def _recipient(public: str) -> Any:
    kind = pyrage.ssh.Recipient if public.startswith("ssh-") else pyrage.x25519.Recipient
    try:
        return kind.from_str(public)
    except (pyrage.RecipientError, ValueError):
        shown = files.quoted(public[:80]) if public.startswith(("age1", "ssh-")) else "what was given"
        raise BadKeyError(
            f"{shown} is not a public key that age can use",
            "a recipient starts with age1, ssh-ed25519 or ssh-rsa; for a file, use -R or -k",
        ) from None


def _ask(passphrase: Passphrase) -> str:
    if passphrase is None:
        raise BadKeyError("the key is protected by a passphrase", "give the passphrase")
    return passphrase if isinstance(passphrase, str) else passphrase()


def _unlock(data: bytes, passphrase: Passphrase) -> bytes:
    try:
        return pyrage.passphrase.decrypt(data, _ask(passphrase))
    except (pyrage.DecryptError, OSError, ValueError):
        raise BadKeyError("the passphrase does not open the key file", "try again") from None


def _unlock_ssh(data: bytes, passphrase: Passphrase) -> str:
    """Return an OpenSSH key without its passphrase, which is the only form that pyrage takes."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as ssh

    try:
        try:
            key = ssh.load_ssh_private_key(data, None)
        except TypeError:  # How cryptography says that a passphrase is needed.
            key = ssh.load_ssh_private_key(data, os.fsencode(_ask(passphrase)))
    except (TypeError, ValueError, UnsupportedAlgorithm):
        raise BadKeyError("the SSH key is damaged or unsupported, or the passphrase is wrong", _KEY_HINT) from None
    return key.private_bytes(ssh.Encoding.PEM, ssh.PrivateFormat.OpenSSH, ssh.NoEncryption()).decode()
