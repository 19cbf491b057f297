"""What a key file looks like, for code that handles no key."""

import re

MAX_KEY_FILE_BYTES = 1 << 18  # 64 post-quantum public keys take half of this.
AGE_BINARY = b"age-encryption.org/"
AGE_ARMOUR = "-----BEGIN AGE ENCRYPTED FILE-----"

_SECRET = re.compile(rf"AGE-SECRET-KEY-|AGE-PLUGIN-[A-Z0-9-]+-1|PRIVATE KEY-----|{AGE_ARMOUR}".encode(), re.IGNORECASE)


def holds_a_key(head: bytes) -> bool:
    r"""Tell whether a file that begins so could be taken for a secret key, bare or under a passphrase.

    Examples
    --------
    >>> holds_a_key(b"\n# mine\nage-secret-key-1qqq"), holds_a_key("AGE-SECRET-KEY-1".encode("utf-16"))
    (True, True)
    >>> holds_a_key(b"age1qqq")
    False
    """
    return head.lstrip().startswith(AGE_BINARY) or _SECRET.search(head.replace(b"\0", b"")) is not None
