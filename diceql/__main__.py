"""`python -m diceql`."""

import sys

from diceql.shell.cli import main

if __name__ == "__main__":
    sys.exit(main())
