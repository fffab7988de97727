"""`python -m bop_eval` is `zs6d`."""

import sys

from .cli.main import console

if __name__ == "__main__":
    sys.exit(console())
