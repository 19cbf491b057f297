"""What a key file looks like, for code that handles no key."""

from pathlib import Path

AGE_SECRET = "AGE-SECRET-KEY-"
AGE_ENCRYPTED = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
MAX_KEY_FILE_BYTES = 1 << 16


def holds_a_key(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(MAX_KEY_FILE_BYTES)
    return AGE_SECRET.encode() in head or b"PRIVATE KEY-----" in head or head.startswith(AGE_ENCRYPTED)
