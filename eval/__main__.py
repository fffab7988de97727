"""`python -m bop_eval` is `zs6d`."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
