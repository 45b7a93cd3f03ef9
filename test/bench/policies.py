"""Compares a policy with EASY on workload logs, and prints the table of docs/simulation.md."""
import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

CONF = Path(__file__).resolve().parents[2] / "conf"
# JSON key, title and format
FIGURES = [
    ("mean_wait_seconds", "Mean wait (s)", ",.0f"),
    ("mean_bounded_slowdown", "Mean bounded slowdown", ".1f"),
    ("max_wait_seconds", "Longest wait (s)", ",d"),
    ("utilization", "Utilisation", ".3f"),
]
# EASY's mean wait and mean bounded slowdown according to pyss (commit 44a2423), by log and CPUs.
REFERENCES = {
    ("KTH-SP2-1996-2.1-cln", 100): (6892.9, 92.72),
    ("CTC-SP2-1996-3.1-cln", 338): (14271.5, 49.57),
    ("HPC2N-2002-2.2-cln", 240): (11171.4, 88.74),
}


def simulate(wikisim, config, trace):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = json.loads(subprocess.check_output([wikisim, "--json", "--config", config, trace]))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    result["cpu_seconds"] = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return result


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(result, easy, key):
    return result[key] / easy[key] if easy[key] else 1


def print_trace(name, easy, other, policy):
    print_row(f"{name}, {easy['jobs']:,} jobs, {easy['cpus']:,} CPUs", "easy",
              *(format(easy[key], form) for key, _, form in FIGURES),
              f"{easy['late_starts']} of {easy['promises']:,}", f"{easy['cpu_seconds']:.1f}")
    print_row("", policy,
              *(f"{other[key]:{form}} ({ratio(other, easy, key):.2f})" for key, _, form in FIGURES),
              f"{other['late_starts']} of {other['promises']:,}", f"{other['cpu_seconds']:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wikisim", default="wikisim")
    parser.add_argument("--config", type=Path, default=CONF / "recommended.conf")
    parser.add_argument("folder", type=Path, help="holds .swf or .swf.gz files that give MaxProcs")
    setup = parser.parse_args()
    traces = sorted(setup.folder.glob("*.swf*"))
    if not traces:
        sys.exit(f"{setup.folder} holds no .swf or .swf.gz file; see docs/simulation.md")

    print_row("Log", "Policy", *(title for _, title, _ in FIGURES), "Promises missed", "CPU (s)")
    print_row("---", "---", *["---:"] * (len(FIGURES) + 2))
    results = {}
    for trace in traces:
        name = trace.name.split(".swf")[0]
        results[name] = [simulate(setup.wikisim, config, trace)
                         for config in (CONF / "easy.conf", setup.config)]
        print_trace(name, *results[name], setup.config.stem)
    means = (geometric_mean(ratio(other, easy, key) for easy, other in results.values())
             for key, _, _ in FIGURES)
    print_row("Geometric mean of the ratios", "", *(f"{mean:.2f}" for mean in means), "", "")

    print()
    for name, (easy, _) in results.items():
        if reference := REFERENCES.get((name, easy["cpus"])):
            wait, slowdown = (easy[key] / wanted - 1
                              for (key, _, _), wanted in zip(FIGURES, reference))
            print(f"{name}: EASY differs from pyss by {wait:+.1%} in mean wait "
                  f"and {slowdown:+.1%} in slowdown")


if __name__ == "__main__":
    main()
