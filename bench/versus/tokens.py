"""All that a model would read and write over ten scripted tasks on each platform.

python -m bench.versus.tokens [android] [browser] [desktop]
"""

import sys

from bench.figure import report
from bench.versus import android, browser, desktop

PLATFORMS = {"android": android, "browser": browser, "desktop": desktop}

if __name__ == "__main__":
    chosen = [PLATFORMS[name] for name in sys.argv[1:] or PLATFORMS]
    sys.exit(report(figure for platform in chosen for figure in platform.token_figures()))
