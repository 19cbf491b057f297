"""Ctrl-C in the command's own process.

Python raises `KeyboardInterrupt` only between its own instructions, and a library may swallow it or turn it into
another error. So a thread hears the signal too, and ends the process unless that winds up within a second.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from typing import Any

from blindpress.cli import console
from blindpress.files import remove_drafts

_GRACE_SECONDS = 1.0

heard = threading.Event()


def watch() -> None:
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    sys.unraisablehook = _unless_interrupted
    threading.Thread(target=_listen, args=(listener,), daemon=True).start()


def _listen(listener: socket.socket) -> None:
    while listener.recv(1) != bytes([signal.SIGINT]):
        pass
    heard.set()
    time.sleep(_GRACE_SECONDS)
    remove_drafts()
    with contextlib.suppress(OSError):
        os.write(2, b"blindpress: interrupted\n")
    os._exit(console.EXIT_INTERRUPTED)


def _unless_interrupted(failure: Any) -> None:
    if not isinstance(failure.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(failure)
