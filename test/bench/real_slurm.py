"""Benchmarks on a real, throwaway Slurm."""
import random
import statistics
import time

from cluster import wait_for
from measure import cpu_seconds, duration, heading, row, running_cluster, seconds_taken

DAEMONS = ("wikisched", "wikibridge")
WAITING_JOBS, QUIET_SECONDS = 10000, 60
PATIENCE_SECONDS = 600
# Slurm's backfill at its quickest: every second, over the whole queue, in ten-minute steps.
TUNED_BACKFILL = ("batch_sched_delay=0,bf_interval=1,bf_max_job_test=100000,bf_max_time=300,"
                  "bf_window=1440,bf_resolution=600,bf_continue")


def submit_many(cluster, requests, script="exec sleep 3600"):
    """One job for each string of sbatch options."""
    cluster.run(f"xargs -P2 -L1 sbatch --quiet -o/dev/null --wrap='{script}'",
                input="\n".join(requests), seconds=PATIENCE_SECONDS)


def submit_seconds(cluster):
    return [seconds_taken(cluster.submit) for _ in range(25)]


def idle(setup):
    """On a real Slurm with 10,000 jobs waiting"""
    with running_cluster(setup, {"n1": "CPUs=4", "n2": "CPUs=4"}) as cluster:
        cluster.running("-n8 -t 600")
        dice = random.Random(1)
        submit_many(cluster, (f"-n{dice.randint(1, 8)} -t{dice.randint(1, 600)}"
                              for _ in range(WAITING_JOBS)))
        explained = seconds_taken(lambda: wait_for(
            lambda: cluster.run("squeue -h -t PENDING -o %r").count(": ") == WAITING_JOBS,
            "squeue to show wikisched's reason for every job"))

        measured = (*DAEMONS, "slurmctld")  # which runs the plugin
        pids = [cluster.pid(name) for name in measured]
        before = [cpu_seconds(pid) for pid in pids]
        time.sleep(QUIET_SECONDS)
        shares = [(cpu_seconds(pid) - used) / QUIET_SECONDS for pid, used in zip(pids, before)]

        running, stopped = [], []
        for _ in range(4):
            running += submit_seconds(cluster)
            with cluster.frozen(DAEMONS[0]), cluster.frozen(DAEMONS[1]):
                stopped += submit_seconds(cluster)

    heading("What", "Result")
    for name, share in zip(measured, shares):
        row(f"{name}, with nothing submitted or ending", f"{share:.2%} of a core")
    row("From the last sbatch until squeue explains every job", duration(explained))
    row("sbatch, median", duration(statistics.median(running)))
    row("sbatch with both daemons stopped", duration(statistics.median(stopped)))


def seconds_to_first_line(cluster, options):
    mark = cluster.out / "ran"
    began = time.monotonic()
    job = cluster.submit(options, script=f"touch {mark}")
    while not mark.exists():
        assert time.monotonic() < began + PATIENCE_SECONDS, f"job {job} never started"
        time.sleep(0.002)
    taken = time.monotonic() - began
    cluster.wait_for_state(job, "COMPLETED")
    mark.unlink()
    return taken


def one_job(cluster):
    return statistics.median(seconds_to_first_line(cluster, "") for _ in range(11))


def short_job_at_the_back(cluster, options=""):
    dice = random.Random(1)
    submit_many(cluster, (f"-t{dice.randint(120, 1440)} -N{dice.choice((1, 1, 1, 2, 4, 16))}"
                          f" --ntasks-per-node={dice.choice((4, 16))} {options}"
                          for _ in range(2000)))
    return statistics.median(seconds_to_first_line(cluster, "-t 5") for _ in range(3))


def behind_jobs_that_end_apart(cluster):
    """Each node but the last comes free at its own time, and the waiting jobs shun the last."""
    *busy, last = cluster.nodes
    dice = random.Random(2)
    submit_many(cluster, (f"-t{dice.randint(60, 1440)} -w {node} --exclusive" for node in busy))
    wait_for(lambda: not cluster.run("squeue -h -t PENDING -o %i"), "the nodes to fill")
    return short_job_at_the_back(cluster, f"-x {last}")


def behind_one_wide_job(cluster):
    """Only the last node is free, for the hour until a job for every node is due."""
    *busy, last = cluster.nodes
    cluster.run(f"salloc --no-shell -t 60 -N{len(busy)} --exclusive -x {last}")
    cluster.submit(f"-t 60 -N{len(cluster.nodes)} --exclusive")
    return short_job_at_the_back(cluster)


def many_begin_at_once(cluster):
    marks = cluster.out / "marks"
    marks.touch()
    blocker = cluster.running(f"-N{len(cluster.nodes)} --exclusive")
    submit_many(cluster, ["-t 10"] * 500, f"echo >>{marks}; exec sleep 3600")
    began = time.monotonic()
    cluster.run(f"scancel {blocker}")
    while marks.stat().st_size < 500:
        assert time.monotonic() < began + PATIENCE_SECONDS, "the scripts never began"
        time.sleep(0.02)
    return time.monotonic() - began


def many_at_once(cluster):
    blocker = cluster.running(f"-N{len(cluster.nodes)} --exclusive")
    submit_many(cluster, ["-t 10"] * 500)
    began = time.monotonic()
    cluster.run(f"scancel {blocker}")
    wait_for(lambda: not cluster.run("squeue -h -t PENDING -o %i"), "all the jobs to start")
    return time.monotonic() - began


def race(setup):
    """Against Slurm's own backfill, tuned for speed, in elapsed time"""
    heading("Case", "Slurm's backfill", "wikisched", "Ratio")
    theirs = {"wiki2": False, "scheduler": False,
              "settings": {"SchedulerParameters": TUNED_BACKFILL}}
    for name, case, count in (
            ("sbatch to the script's first line, idle cluster", one_job, 4),
            ("A short job behind 2,000 that do not fit; 127 nodes come free one by one",
             behind_jobs_that_end_apart, 128),
            ("The same, but the 127 come free together", behind_one_wide_job, 128),
            ("500 queued jobs start at once: none is pending", many_at_once, 32),
            ("The same: every script has begun", many_begin_at_once, 32)):
        nodes, times = {f"n{number:03}": "CPUs=16" for number in range(count)}, []
        for keywords in (theirs, {"policy": "RESERVATIONDEPTH 1000"}):
            with running_cluster(setup, nodes, **keywords) as cluster:
                times.append(case(cluster))
        row(name, *map(duration, times), f"{times[0] / times[1]:.1f}")
