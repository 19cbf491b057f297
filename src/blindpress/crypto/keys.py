"""Keys as people have them: age identities and SSH keys, bare or under a passphrase."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import pyrage

from blindpress import files
from blindpress.arguments import check_types
from blindpress.crypto import age_program, key_files
from blindpress.errors import BadKeyError, UsageError, WrongKeyError

Passphrase = str | Callable[[], str] | None

_SSH_PRIVATE = "-----BEGIN OPENSSH PRIVATE KEY-----"
_POST_QUANTUM, _PLUGIN = "AGE-SECRET-KEY-PQ-1", "AGE-PLUGIN-"
_KEY_HINT = "give a file from blindpress keygen or age-keygen, or an OpenSSH Ed25519 or RSA private key"


class Key:
    """The secret that opens a file: one or more age identities, or an SSH private key.

    Make one with `generate`, `load` or `parse`.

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
        if not self._secrets:
            raise UsageError("there is no key", "give at least one")
        self._foreign = [secret.upper() for secret in secrets if _is_foreign(secret)]
        self._identities = {secret: _identity(secret) for secret in secrets if not _is_foreign(secret)}

    def __repr__(self) -> str:
        publics = [public for _, public in self._identities.values()] + ["the age program"] * bool(self._foreign)
        return f"<Key for {', '.join(publics)}>"

    def __reduce__(self) -> tuple[type[Self], tuple[list[str]]]:
        return type(self), (self._secrets,)

    @functools.cached_property
    def recipients(self) -> list[str]:
        """The public keys, which are all that an owner needs in order to encrypt."""
        return [_foreign_recipient(each) if _is_foreign(each) else self._identities[each][1] for each in self._secrets]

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
        check_types(contents=(contents, str | bytes), passphrase=(passphrase, str | Callable | None))
        data = os.fsencode(contents)
        if data.lstrip().startswith(files.AGE_BINARY):
            data = _unlock(data.lstrip(), passphrase)
        elif files.AGE_ARMOUR in (armour := key_files.lines(data)):
            data = _unlock("\n".join([*armour, ""]).encode(), passphrase)
        lines = key_files.lines(data)
        if _SSH_PRIVATE in lines:
            return cls([_unlock_ssh("\n".join(lines).encode(), passphrase)])
        if not lines:
            raise BadKeyError("the key file holds no key", _KEY_HINT)
        return cls(lines)

    @classmethod
    def load(cls, path: files.PathLike, passphrase: Passphrase = None) -> Self:
        """Read a key file."""
        contents = key_files.read(path)
        with files.naming(path):
            return cls.parse(contents, passphrase)

    @classmethod
    def join(cls, keys: Iterable["Key"]) -> Self:
        """Return a key that opens whatever any of `keys` opens."""
        check_types(keys=(keys, Iterable))
        for key in (keys := list(keys)):
            check_types(key=(key, Key))
        return cls([secret for key in keys for secret in key._secrets])

    def export(self, passphrase: str | None = None) -> bytes:
        """Return the contents of a key file that age reads too."""
        check_types(passphrase=(passphrase, str | None))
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
        if Path(files.checked_path(path)).is_file():
            raise UsageError(f"{files.quoted(path)} already exists", "choose another name for the new key")
        with files.create(path, private=True) as file:
            file.write(self.export(passphrase))

    def unwrap(self, envelopes: Sequence[bytes]) -> bytes:
        """Return the file key inside the first of some age messages that is for this key."""
        for envelope in envelopes if self._identities else ():
            with contextlib.suppress(pyrage.DecryptError, OSError):
                return pyrage.decrypt(envelope, [identity for identity, _ in self._identities.values()])
        for envelope in envelopes if self._foreign else ():
            if (file_key := age_program.decrypt(envelope, self._foreign)) is not None:
                return file_key
        raise WrongKeyError("the file was not encrypted to this key")

    def ssh_keys(self) -> list[Any]:
        """Return the SSH private keys among these, as the cryptography package has them."""
        return [_load_ssh(secret) for secret in self._secrets if secret.startswith(_SSH_PRIVATE)]


def _is_foreign(secret: str) -> bool:
    """Tell an identity that only the age program can use."""
    return secret.upper().startswith((_POST_QUANTUM, _PLUGIN))


def _foreign_recipient(secret: str) -> str:
    if secret.upper().startswith(_PLUGIN):
        raise BadKeyError("the identity of an age plugin does not tell its public key", "give that with -r or -R")
    return age_program.recipient_of(secret.upper())


def _load_ssh(secret: str) -> Any:
    from cryptography.hazmat.primitives import serialization as ssh  # Slow to import, and seldom needed.

    return ssh.load_ssh_private_key(secret.encode(), None)


def _identity(secret: str) -> tuple[Any, str]:
    """Return pyrage's identity and its public key. No message quotes the text, which may be a damaged secret."""
    if secret.startswith(("age1", "ssh-")):
        raise BadKeyError("this is a public key", "give the secret key; a public key goes to encrypt -r or -R")
    try:
        if secret.startswith(_SSH_PRIVATE):
            from cryptography.hazmat.primitives import serialization as ssh

            text = _load_ssh(secret).public_key().public_bytes(ssh.Encoding.OpenSSH, ssh.PublicFormat.OpenSSH).decode()
            return pyrage.ssh.Identity.from_buffer(secret.encode()), text
        identity = pyrage.x25519.Identity.from_str(secret)
    except (pyrage.IdentityError, ValueError):
        raise BadKeyError("this is not a key that age can use", _KEY_HINT) from None
    return identity, str(identity.to_public())


def _ask(passphrase: Passphrase) -> str:
    if passphrase is None:
        raise BadKeyError("the key is protected by a passphrase", "give the passphrase")
    return passphrase if isinstance(passphrase, str) else passphrase()


def _unlock(data: bytes, passphrase: Passphrase) -> bytes:
    try:
        return pyrage.passphrase.decrypt(data, _ask(passphrase))
    except (pyrage.DecryptError, OSError, ValueError) as error:
        if "Excessive work" in str(error):
            raise BadKeyError(
                "the key file's passphrase takes more work than pyrage will do on this processor",
                "try when the machine is idle, or unlock it with age -d and pass the result in BLINDPRESS_KEY",
            ) from None
        if "Decryption failed" not in str(error):
            raise BadKeyError("the key file is damaged, or not under a passphrase", "restore it from a copy") from None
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
