"""``python -m blindpress``."""

import sys

from blindpress.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
