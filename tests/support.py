"""Tools for tests: rewriting a file as a relay could, and running the command as a process."""

import io
import subprocess
import sys

from cryptography.hazmat.primitives import serialization as ssh

from blindpress.container.reader import Container
from blindpress.container.writer import write_page

COMMAND = [sys.executable, "-m", "blindpress"]


def take_apart(data):
    """Return a file's manifest, and a list of (header, sections)."""
    container = Container(io.BytesIO(data))
    return container.manifest, [(header, list(page.sections)) for header, page in container.pages()]


def ending(data):
    """Return what follows a file's last page: its plain bytes and its trailer."""
    container = Container(io.BytesIO(data))
    return data[max((entry.end for entry in container.entries()), default=container.first_page) :]


def put_together(manifest, pages, end=b""):
    """Undo `take_apart`, with fresh checksums."""
    file = io.BytesIO()
    file.write(manifest.encode())
    for header, sections, *proof in pages:
        write_page(file, header, sections, *proof)
    return file.getvalue() + end


def flipped(data, position, bit=0):
    changed = bytearray(data)
    changed[position] ^= 1 << bit
    return bytes(changed)


def ssh_pair(private, protection=None):
    secret = private.private_bytes(ssh.Encoding.PEM, ssh.PrivateFormat.OpenSSH, protection or ssh.NoEncryption())
    public = private.public_key().public_bytes(ssh.Encoding.OpenSSH, ssh.PublicFormat.OpenSSH)
    return secret, f"{public.decode()} someone@somewhere"


def run_command(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, check=False, timeout=300, **options)


def run_python(script, *words, **options):
    """Run a script in a fresh interpreter, and return what it printed."""
    command = [sys.executable, "-c", script, *map(str, words)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **({"timeout": 300} | options))
    assert finished.returncode == 0, finished.stderr
    return finished.stdout
