"""The ``age`` program, for what pyrage cannot read: post-quantum keys, and the plugins behind hardware tokens.

Secrets reach it through a pipe, never as arguments or files. It asks for a PIN on the terminal by itself.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from blindpress.errors import BadKeyError

_HINT = "install age 1.3 or later, and for a hardware token its age-plugin program, on the PATH"
_NO_MATCH = "no identity matched any of the recipients"


def encrypt(message: bytes, recipients: Sequence[str]) -> bytes:
    return _run("age", ["--encrypt", *(f"--recipient={public}" for public in recipients)], message)


def decrypt(envelope: bytes, identities: Sequence[str]) -> bytes | None:
    """Return the message, or None if it is not for these identities."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "envelope.age")
        path.write_bytes(envelope)
        try:
            return _run("age", ["--decrypt", "--identity=-", str(path)], "\n".join(identities).encode())
        except BadKeyError as error:
            if _NO_MATCH in error.cause:
                return None
            raise


def recipient_of(identity: str) -> str:
    return _run("age-keygen", ["-y"], identity.encode()).decode().strip()


def _run(name: str, arguments: list[str], message: bytes) -> bytes:
    program = shutil.which(name)
    if program is None:
        raise BadKeyError(f"a post-quantum or plugin key needs the {name} program, which is not installed", _HINT)
    finished = subprocess.run([program, *arguments], input=message, capture_output=True, check=False)
    if finished.returncode:
        said = [line for line in finished.stderr.decode(errors="replace").splitlines() if "error: " in line]
        reason = said[0].partition("error: ")[2] if said else f"exit status {finished.returncode}"
        raise BadKeyError(f"{name} cannot use the post-quantum or plugin key: {reason[:300]}", _HINT)
    return finished.stdout
