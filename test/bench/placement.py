"""What a switch tree costs the planner, and what the choice of nodes gains in the simulator."""
import json
import random
import subprocess
import tempfile
from pathlib import Path

from made_up import LARGE, STATES, options
from measure import duration, heading, row

LEAF_NODES = 32
SEEDS = (1, 2, 3)
JOBS = 4000
LOAD = 0.85  # on the nodes without GPUs or on the GPUs, whichever is higher
POLICIES = {"Slurm's order": "FIRSTAVAILABLE", "The default": "SLURM"}
# Each of the 8 leaves has 12 nodes without GPUs, 2 with four and 2 with eight.
LEAVES, PLAIN_NODES, CPUS = 8, 12, 32
GPUS = LEAVES * (2 * 4 + 2 * 8)


def switches(setup):
    """The planner with and without a switch tree of three levels, in CPU time"""
    heading("Nodes", "Waiting", "Reservations", "Cluster", "No tree", "Tree", "Ratio")
    for state, more in STATES.items():
        without, tree = (
            json.loads(subprocess.check_output(
                [setup.programs / "planner", *options({**LARGE, **more, "leaf-nodes": leaf}), "3",
                 "NODEALLOCATIONPOLICY SLURM"]))["plan_seconds"] for leaf in (0, LEAF_NODES))
        row(*LARGE.values(), state, duration(without), duration(tree), f"{tree / without:.1f}")


def write_cluster(folder):
    lines, tree = ["TopologyPlugin=topology/tree"], []
    for leaf in range(LEAVES):
        first = 16 * leaf
        lines += [f"NodeName=n[{first}-{first + 11}] CPUs={CPUS} RealMemory=128000",
                  f"NodeName=n[{first + 12}-{first + 13}] CPUs={CPUS} RealMemory=256000 Gres=gpu:4",
                  f"NodeName=n[{first + 14}-{first + 15}] CPUs=64 RealMemory=512000 Gres=gpu:8"]
        tree.append(f"SwitchName=leaf{leaf} Nodes=n[{first}-{first + 15}]")
    lines.append("PartitionName=all Nodes=ALL Default=YES")
    tree += ["SwitchName=left Switches=leaf[0-3]", "SwitchName=right Switches=leaf[4-7]",
             "SwitchName=core Switches=left,right"]
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    (folder / "topology.conf").write_text("\n".join(tree) + "\n")


def random_job(dice):
    """Its nodes, CPUs and GPUs."""
    kind = dice.random()
    if kind < 0.4:
        return 1, dice.choice((1, 1, 2, 4, 8, 16)), 0
    if kind < 0.55:
        nodes = dice.choice((2, 2, 4, 4, 8, 16))
        return nodes, nodes * CPUS, 0
    gpus = dice.choice((1, 1, 1, 1, 2, 2, 4, 8, 16))
    return max(gpus // 8, 1), gpus * dice.choice((4, 6, 8)), gpus


def write_trace(path, seed):
    dice = random.Random(seed)
    jobs = [(*random_job(dice), int(600 * 48 ** dice.random())) for _ in range(JOBS)]
    cpu_seconds = sum(cpus * run for _, cpus, gpus, run in jobs if not gpus)
    gpu_seconds = sum(gpus * run for _, _, gpus, run in jobs)
    span = max(cpu_seconds / (LEAVES * PLAIN_NODES * CPUS), gpu_seconds / GPUS) / LOAD
    lines = ["JobID|Submit|ElapsedRaw|TimelimitRaw|AllocTRES"]
    for number, (nodes, cpus, gpus, run) in enumerate(jobs, 1):
        submit = 1700000000 + int(dice.random() * span)
        tres = f"cpu={cpus},mem={3000 * cpus}M,node={nodes}" + (f",gres/gpu={gpus}" if gpus else "")
        lines.append(f"{number}|{submit}|{run}|{int(run * dice.uniform(1, 3)) // 60 + 1}|{tres}")
    path.write_text("\n".join(lines) + "\n")


def placement(setup):
    """Switches spanned and GPU-hours stranded on a mixed cluster, in the simulator"""
    heading("Seed", "Nodes are taken in", "Leaf switches of a job", "Stranded GPU-hours",
            "Mean wait")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cluster(folder)
        for seed in SEEDS:
            write_trace(folder / "trace", seed)
            for title, policy in POLICIES.items():
                (folder / "policy").write_text(f"NODEALLOCATIONPOLICY {policy}\n")
                figures = json.loads(subprocess.check_output(
                    [f"{setup.prefix}/bin/wikisim", "--json", "--slurm-conf", folder / "slurm.conf",
                     "--config", folder / "policy", folder / "trace"]))
                assert figures["jobs"] == JOBS
                row(seed, title, f"{figures['mean_switches']:.2f}",
                    round(figures["stranded_gpu_hours"]),
                    f"{figures['mean_wait_seconds'] / 60:.0f} min")
