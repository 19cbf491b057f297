import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support import ssh_pair


@pytest.fixture(scope="session")
def signers(tmp_path_factory):
    """A folder with two OpenSSH key pairs: scanner and other."""
    folder = tmp_path_factory.mktemp("signers")
    for name in ("scanner", "other"):
        secret, public = ssh_pair(Ed25519PrivateKey.generate())
        (folder / name).write_bytes(secret)
        (folder / f"{name}.pub").write_text(public)
    return folder
