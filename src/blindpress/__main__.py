"""The process of the ``blindpress`` command, and of ``python -m blindpress``."""

import gc
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_EXIT_INTERRUPTED = 130


def run() -> int:
    """Run the command, and spare the garbage collector the objects that Numba loads, none of which is garbage."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        from blindpress.cli import interrupts, main

        interrupts.watch()
        status = main.main()
        gc.freeze()  # Or Python searches them all again as it exits.
    except KeyboardInterrupt:  # Before the command could hear it, or a second one.
        return _EXIT_INTERRUPTED
    return status


if __name__ == "__main__":
    sys.exit(run())
