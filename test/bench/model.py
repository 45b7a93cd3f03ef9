"""One compressed workload under the real backfill, under wikisim's model of it, and under the real
wikisched. Jobs only sleep, so the clusters run side by side."""
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import wait_for
from measure import heading, row, running_cluster
from real_slurm import PATIENCE_SECONDS

NODES, CPUS, JOBS, LOAD = 8, 8, 300, 1.0
SEEDS = (1, 2)
USERS = {"nobody": "big", "daemon": "big", "bin": "small"}
ACCOUNTING = ["add account big fairshare=3", "add account small fairshare=1",
              *(f"add user {user} account={account}" for user, account in USERS.items())]
# A second stands for about a minute, so Slurm's periods are as short as it allows.
SETTINGS = {"SchedulerParameters": "batch_sched_delay=0,bf_interval=1,bf_resolution=1",
            "PriorityType": "priority/multifactor", "PriorityCalcPeriod": 1,
            "PriorityDecayHalfLife": "10:00", "PriorityMaxAge": "10:00",
            "PriorityWeightAge": 1000, "PriorityWeightFairshare": 1000}
RECOMMENDED = Path(__file__).resolve().parents[2] / "conf" / "recommended.conf"
COMPRESSION = 60


def compressed_policy():
    """The recommended policy, with its weights for waiting on the workload's faster clock."""
    def scaled(match):
        return f"{match[1]} {float(match[2]) * COMPRESSION}"
    return (re.sub(r"(?m)^((?:QUEUETIME|WIDTHTIME|STARVATION)WEIGHT) +(\S+)", scaled,
                   RECOMMENDED.read_text())
            + f"STARVATIONMINWAIT {4 * 3600 // COMPRESSION}\n"
            + f"STARVATIONQUICKTIME {900 // COMPRESSION}\n")


def workload(seed):
    """Yields (submit second, user, sbatch options, run seconds)."""
    dice, now = random.Random(seed), 0.0
    for _ in range(JOBS):
        cpus = dice.choice((1, 1, 1, 2, 2, 4, 4, 8, 8, 16, 32))
        seconds = min(round(dice.lognormvariate(2.4, 1)) + 1, 150)
        minutes = seconds // 55 + dice.choice((1, 1, 2, 4))
        yield now, dice.choice(list(USERS)), f"-N{-(-cpus // CPUS)} -n{cpus} -t{minutes}", seconds
        now += dice.expovariate(LOAD * NODES * CPUS / (7.2 * 19))  # a job's mean CPUs and seconds


def run_workload(setup, seed, keywords):
    """The results of `wikisim --site`: what happened, and its simulation of Slurm."""
    nodes = {f"n{number}": f"CPUs={CPUS}" for number in range(NODES)}
    with running_cluster(setup, nodes, accounting=ACCOUNTING, settings=SETTINGS,
                         **keywords) as cluster:
        began = time.monotonic()
        for due, user, options, seconds in workload(seed):
            time.sleep(max(began + due - time.monotonic(), 0))
            cluster.submit(f"-o /dev/null {options}", f"exec sleep {seconds}", user)
        wait_for(lambda: cluster.run("sacct -aXn -o state").count("COMPLETED") == JOBS,
                 "every job to end", 2 * PATIENCE_SECONDS)
        return json.loads(cluster.run("wikisim --site --json"))["results"]


def model(setup):
    """Slurm's backfill, its model in wikisim, and wikisched, on one compressed workload"""
    heading("Seed", "Scheduler", "Mean wait", "Median", "95th percentile", "Longest", "Utilisation")
    for seed in SEEDS:
        with ThreadPoolExecutor() as pool:
            backfill, default, recommended = pool.map(
                lambda keywords, seed=seed: run_workload(setup, seed, keywords),
                ({"wiki2": False, "scheduler": False}, {}, {"policy": compressed_policy()}))
        for name, result in (("Slurm's backfill", backfill[0]), ("Its model", backfill[1]),
                             ("wikisched, no policy", default[0]),
                             ("wikisched, recommended.conf", recommended[0])):
            row(seed, name, *(f"{result[f'{key}_wait_seconds']:.0f} s"
                              for key in ("mean", "median", "p95", "max")),
                f"{result['utilization']:.1%}")
