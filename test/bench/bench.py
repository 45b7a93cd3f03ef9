"""Prints the figures of docs/performance.md. `make bench` runs it."""
import argparse
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cluster"))

import large_slurm  # noqa: E402
import made_up  # noqa: E402
import model  # noqa: E402
import placement  # noqa: E402
import real_slurm  # noqa: E402
import web_page  # noqa: E402

PARTS = {
    "planner": made_up.planner,
    "limits": made_up.limits,
    "naive": made_up.naive,
    "switches": placement.switches,
    "placement": placement.placement,
    "daemon": made_up.daemon,
    "queries": made_up.queries,
    "web": web_page.views,
    "idle": real_slurm.idle,
    "race": real_slurm.race,
    "burst": large_slurm.burst,
    "large": large_slurm.long_queue,
    "memory": large_slurm.memory,
    "model": model.model,
}
USUAL_PARTS = ["planner", "limits", "switches", "daemon", "queries", "web", "idle"]
PARTS_WITH_NO_CLUSTER = ["planner", "limits", "naive", "switches", "placement"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", required=True, type=os.path.abspath,
                        help="where wikisched is installed")
    parser.add_argument("--programs", required=True, type=lambda path: Path(path).resolve(),
                        help="the build's test/bench folder")
    parser.add_argument("parts", nargs="*", metavar="PART", default=USUAL_PARTS,
                        help=f"any of {', '.join(PARTS)} (default: {', '.join(USUAL_PARTS)})")
    setup = parser.parse_args()
    for name in set(setup.parts) - set(PARTS):
        parser.error(f"there is no part called {name}")
    sys.stdout.reconfigure(line_buffering=True)
    for name in setup.parts:
        print(f"\n{PARTS[name].__doc__}\n")
        if name not in PARTS_WITH_NO_CLUSTER and os.geteuid() != 0:
            print("Skipped: a throwaway cluster needs root.")
        else:
            PARTS[name](setup)


if __name__ == "__main__":
    main()
