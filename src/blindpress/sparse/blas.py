"""Keeps BLAS from starting threads of its own beneath ours."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

_libraries = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_restore = contextlib.ExitStack()
_users = 0


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is the whole process's, so the last caller to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _restore.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()
