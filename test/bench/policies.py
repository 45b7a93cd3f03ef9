"""Compares a policy with EASY on workload logs, and prints the tables of docs/simulation.md."""
import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, median

CONF = Path(__file__).resolve().parents[2] / "conf"
# JSON key, title and format
FIGURES = [
    ("mean_bounded_slowdown", "Slowdown", ".1f"),
    ("mean_wait_seconds", "Mean wait (s)", ",.0f"),
    ("max_wait_seconds", "Longest wait (s)", ",d"),
    ("wide_mean_wait_seconds", "Wide jobs' wait (s)", ",.0f"),
]
ESTIMATES = [
    ("estimate_hit_rate", "Started by the bound", ".1%"),
    ("estimate_bound_ratio", "Median bound / wait", ".2f"),
    ("estimate_likely_rate", "Likely wait within 2x", ".0%"),
]
# EASY's mean bounded slowdown and mean wait according to pyss (commit 44a2423), by log and CPUs.
REFERENCES = {
    ("KTH-SP2-1996-2.1-cln", 100): (92.72, 6892.9),
    ("CTC-SP2-1996-3.1-cln", 338): (49.57, 14271.5),
    ("HPC2N-2002-2.2-cln", 240): (88.74, 11171.4),
}


def cluster_options(trace):
    """The log A-B.sacct.gz runs on A-B.slurm.conf, or else on A.slurm.conf."""
    for conf in sorted(trace.parent.glob("*.slurm.conf"), reverse=True):
        if trace.name.startswith(conf.name.removesuffix(".slurm.conf")):
            return ["--slurm-conf", conf]
    return []


def simulate(wikisim, config, trace):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = json.loads(subprocess.check_output(
        [wikisim, "--json", "--config", config, *cluster_options(trace), trace]))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    result["cpu_seconds"] = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return result


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_titles(*titles):
    print_row("Log", *titles)
    print_row("---", *["---:"] * len(titles))


def print_waits(name, easy, other):
    print_row(name, f"{easy['jobs']:,}",
              *(f"{other[key] / easy[key]:.2f} ({easy[key]:{form}})" if easy[key] else "-"
                for key, _, form in FIGURES),
              f"{other['late_starts']} of {other['promises']:,}", f"{other['cpu_seconds']:.1f}")


def print_estimates(results):
    print_titles("Had to wait", *(title for _, title, _ in ESTIMATES))
    for name, (easy, other) in results.items():
        print_row(name, f"{other['estimates']:,}",
                  *(f"{other[key]:{form}} ({easy[key]:{form}})" for key, _, form in ESTIMATES))
    easy, other = ({key: median(pair[side][key] for pair in results.values())
                    for key, _, _ in ESTIMATES} for side in (0, 1))
    print_row("Median", "",
              *(f"{other[key]:{form}} ({easy[key]:{form}})" for key, _, form in ESTIMATES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wikisim", default="wikisim")
    parser.add_argument("--config", type=Path, default=CONF / "recommended.conf")
    parser.add_argument("folder", type=Path,
                        help="holds .swf files that give MaxProcs, or .sacct files with their"
                        " .slurm.conf; they may be gzipped")
    setup = parser.parse_args()
    traces = sorted([*setup.folder.glob("*.swf*"), *setup.folder.glob("*.sacct*")])
    if not traces:
        sys.exit(f"{setup.folder} holds no .swf or .sacct file; see docs/simulation.md")

    print_titles("Jobs", *(title for _, title, _ in FIGURES), "Promises missed", "CPU (s)")
    results = {}
    for trace in traces:
        name = trace.name.split(".swf")[0].split(".sacct")[0]
        results[name] = [simulate(setup.wikisim, config, trace)
                         for config in (CONF / "easy.conf", setup.config)]
        print_waits(name, *results[name])
    ratios = ([other[key] / easy[key] for easy, other in results.values()
               if easy[key] and other[key]] for key, _, _ in FIGURES)
    print_row("Geometric mean", "", *(f"{geometric_mean(each or [1]):.3f}" for each in ratios),
              "", "")
    print()
    print_estimates(results)
    print()
    for name, (easy, _) in results.items():
        if reference := REFERENCES.get((name, easy["cpus"])):
            slowdown, wait = (easy[key] / wanted - 1
                              for (key, _, _), wanted in zip(FIGURES, reference))
            print(f"{name}: EASY differs from pyss by {wait:+.1%} in mean wait "
                  f"and {slowdown:+.1%} in slowdown")


if __name__ == "__main__":
    main()
