"""Usage: python -m benchmarks [NAME ...]"""

import sys
from importlib import import_module

NAMES = (
    "scorecard",
    "scores",
    "blame",
    "coverage",
    "trial",
    "speed",
    "prompt_cache",
    "scale",
    "many_suites",
    "branch",
    "dashboard",
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"The benchmarks are: {', '.join(NAMES)}.")
    print(f"\n# {name}\n", flush=True)
    import_module(f"benchmarks.{name}").main()
