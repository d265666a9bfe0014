import argparse
import math
import sys
import time

from soak import endurance, taps

PARTS = {"taps": taps, "endurance": endurance}


def main():
    about = " ".join(f"{name}: {part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser("python -m soak", description=about)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all of them")
    parser.add_argument("--steps", type=int, help="instead of each part's own number")
    parser.add_argument("--minutes", type=float, default=math.inf, help="ends each part early")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    problems = []
    for part in map(PARTS.get, given.parts or PARTS):
        problems += part.run(
            given.steps or part.STEPS, time.time() + 60 * given.minutes, given.seed
        )
    print(*problems[:20], f"{len(problems)} problems", sep="\n\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
