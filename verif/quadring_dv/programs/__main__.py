"""Runs random programs on the RTL and on the machine model, and compares their results."""

import argparse
import sys

from quadring.bundle.listing import oasm_listing, uop_listing
from quadring_dv.programs.campaign import Campaign, numbered_program


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m quadring_dv.programs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first program's seed")
    parser.add_argument("--count", type=int, default=20, help="how many programs")
    parser.add_argument("--list", action="store_true", help="print them, and run nothing")
    options = parser.parse_args(arguments)
    if options.first < 0 or options.count < 1:
        parser.error("--first must be 0 or more, and --count 1 or more")
    seeds = range(options.first, options.first + options.count)

    if options.list:
        for seed in seeds:
            for die, image in enumerate(numbered_program(seed).bundle.dies):
                print(f"% program {seed}, die {die}", uop_listing(image), sep="\n")
                print("% OASM", oasm_listing(image), sep="\n")
        return 0

    campaign, failures = Campaign(), 0
    for failure in filter(None, campaign.run(seeds)):
        print(failure, file=sys.stderr)
        failures += 1
    print(f"{len(seeds) - failures:,} of {len(seeds):,} programs agree.")
    for kind, points in campaign.coverage.points.items():
        covered = len(points) - len(campaign.coverage.holes(kind))
        print(f"They cover {covered} of {len(points)} {kind}.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
