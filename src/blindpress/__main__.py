"""The process of the ``blindpress`` command, and of ``python -m blindpress``."""

import gc
import sys

from blindpress.cli.main import main

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def run() -> int:
    """Run the command, and spare the garbage collector the objects that Numba loads, none of which is garbage."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # Or Python searches them all again as it exits.
    return status


if __name__ == "__main__":
    sys.exit(run())
