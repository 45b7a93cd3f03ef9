"""Compares a policy with EASY on workload logs, and prints the tables of docs/simulation.md."""
import argparse
import gzip
import json
import re
import resource
import subprocess
import sys
import tempfile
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
# Each 1% of the recent usage costs a user as much as 100 minutes of waiting, as one point of
# SLURMPERCENTWEIGHT does in recommended.conf.
FAIRSHARE = """
FSPOLICY DEDICATEDPS
FSDEPTH 7
FSINTERVAL 24:00:00
FSDECAY 0.8
FSUSERWEIGHT 100
USERCFG[DEFAULT] FSTARGET=5
"""


def nodes_for(trace, size):
    """A slurm.conf with the CPUs of an SWF log on nodes of that size, and a smaller last one."""
    with (gzip.open if trace.suffix == ".gz" else open)(trace, "rt", errors="replace") as log:
        count, rest = divmod(int(re.search(r"MaxProcs: *(\d+)", log.read(1 << 16))[1]), size)
    return (f"NodeName=n[1-{count}] CPUs={size}\n" + f"NodeName=last CPUs={rest}\n" * bool(rest)
            + "PartitionName=all Nodes=ALL Default=YES\n")


def cluster_options(setup, trace, scratch):
    """The log A-B.sacct.gz runs on A-B.slurm.conf, or else on A.slurm.conf."""
    for conf in sorted(trace.parent.glob("*.slurm.conf"), reverse=True):
        if trace.name.startswith(conf.name.removesuffix(".slurm.conf")):
            return ["--slurm-conf", conf]
    if not setup.node_cpus:
        return []
    (scratch / "slurm.conf").write_text(nodes_for(trace, setup.node_cpus))
    return ["--slurm-conf", scratch / "slurm.conf"]


def simulate(setup, config, trace):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if setup.fairshare:
            (scratch / "policy").write_text(config.read_text() + FAIRSHARE)
            config = scratch / "policy"
        result = json.loads(subprocess.check_output(
            [setup.wikisim, "--json", "--config", config,
             *cluster_options(setup, trace, scratch), trace]))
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
    parser.add_argument("--node-cpus", type=int, metavar="N",
                        help="run .swf logs on nodes of N CPUs, and not on one pool")
    parser.add_argument("--fairshare", action="store_true", help="add fairshare to both policies")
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
        results[name] = [simulate(setup, config, trace)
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
        reference = REFERENCES.get((name, easy["cpus"]))
        if reference and not setup.node_cpus and not setup.fairshare:
            slowdown, wait = (easy[key] / wanted - 1
                              for (key, _, _), wanted in zip(FIGURES, reference))
            print(f"{name}: EASY differs from pyss by {wait:+.1%} in mean wait "
                  f"and {slowdown:+.1%} in slowdown")


if __name__ == "__main__":
    main()
