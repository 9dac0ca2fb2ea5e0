"""`python -m quadring.toolchain` installs the EDA tools and shows which ones will be used."""

import sys

from quadring.errors import QuadringError
from quadring.toolchain.tools import REQUIREMENTS, find_tool


def main() -> None:
    try:
        for name in REQUIREMENTS:
            tool = find_tool(name)
            print(f"{name:20}{tool.version:8}{tool.path}")
    except QuadringError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the command again to carry on.")


if __name__ == "__main__":
    main()
