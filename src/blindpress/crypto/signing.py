"""Ed25519 signatures by OpenSSH keys. One travels inside the encryption, so the relay cannot tell whose it is."""

import base64
import os
import re
from collections.abc import Sequence
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from blindpress import files
from blindpress.container.page import TAG_BYTES
from blindpress.crypto import key_files
from blindpress.crypto.keys import Key
from blindpress.errors import BadKeyError, TamperedError, UsageError

Signers = files.PathLike | Key | Sequence[files.PathLike | Key]

_CONTEXT = b"blindpress 2 signature\0"  # No message that SSH signs begins so.
_WIRE_PREFIX = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
# As in a .pub or authorized_keys file, or after a principal as in allowed_signers. Options are not understood.
_PUBLIC_KEY = re.compile(r"(?:\S*@\S*\s+)?(ssh-\S+|ecdsa-\S+|sk-\S+)\s+(\S+)(?:\s.*)?")
_SIGNERS_HINT = "give a file with an ssh-ed25519 public key on each line, such as id_ed25519.pub"


class Signature(msgspec.Struct, frozen=True, array_like=True):
    """Vouches for a file's id, the SHA-256 of its source, and the `digests` of its pages, joined."""

    public_key: Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
    digests: bytes
    value: bytes

    @classmethod
    def make(cls, key: Ed25519PrivateKey, file_id: bytes, sha256: bytes, digests: bytes) -> "Signature":
        return cls(key.public_key().public_bytes_raw(), digests, key.sign(_message(file_id, sha256, digests)))

    @property
    def signer(self) -> str:
        """The public key, as OpenSSH writes it."""
        return f"ssh-ed25519 {base64.b64encode(_WIRE_PREFIX + self.public_key).decode()}"

    def check(self, file_id: bytes, sha256: bytes) -> None:
        try:
            key = Ed25519PublicKey.from_public_bytes(self.public_key)
            key.verify(self.value, _message(file_id, sha256, self.digests))
        except (InvalidSignature, ValueError):
            raise TamperedError("the signature is not this file's") from None

    def check_page(self, index: int, digest: bytes) -> None:
        if self.digests[TAG_BYTES * index : TAG_BYTES * (index + 1)] != digest:
            raise TamperedError(f"page {index + 1} is not the one that was signed")


def signing_key(key: files.PathLike | Key) -> Ed25519PrivateKey:
    """Return the private key inside an OpenSSH Ed25519 key, or its file."""
    for private in (key if isinstance(key, Key) else Key.load(key)).ssh_keys():
        if isinstance(private, Ed25519PrivateKey):
            return private
    raise BadKeyError("only an OpenSSH Ed25519 key can sign", "make one with ssh-keygen -t ed25519")


def trusted_signers(signers: Signers) -> list[str]:
    """List the Ed25519 public keys in a file of them, the text of one, a `Key`, or several of these."""
    found: list[str] = []
    for each in signers if isinstance(signers, list | tuple) else [signers]:
        if isinstance(each, Key):
            found += _ed25519_keys(each.recipients)
        elif isinstance(each, str) and each.lstrip().startswith("ssh-ed25519 "):
            found += _ed25519_keys(key_files.lines(os.fsencode(each)))
        else:
            with files.naming(path := files.checked_path(each)):
                found += _ed25519_keys(key_files.lines(key_files.read(path)))
    if not found:
        raise UsageError("the list of signers is empty", _SIGNERS_HINT)
    return found


def _ed25519_keys(lines: Sequence[str]) -> list[str]:
    keys = [_PUBLIC_KEY.fullmatch(line) for line in lines]
    if None in keys:
        raise BadKeyError("a line of the signers is not a bare OpenSSH public key", _SIGNERS_HINT)
    found = [f"{key[1]} {key[2]}" for key in keys if key and key[1] == "ssh-ed25519"]
    if not found:
        raise BadKeyError("there is no Ed25519 key among the signers", _SIGNERS_HINT)
    return found


def _message(file_id: bytes, sha256: bytes, digests: bytes) -> bytes:
    return _CONTEXT + msgspec.msgpack.encode((file_id, sha256, digests))
