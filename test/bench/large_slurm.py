"""Benchmarks on a real slurmctld with thousands of nodes.

Cloud nodes that are asleep need no slurmd. A job that is allocated on them waits for their boot,
so launching it takes no CPU time from the controller."""
import random
import statistics
import time

from cluster import wait_for
from measure import cpu_seconds, duration, heading, peak_mb, row, running_cluster, seconds_taken
from real_slurm import PATIENCE_SECONDS, TUNED_BACKFILL

# Slurm's main scheduler goes through the whole queue at every event.
FASTEST_SLURM = f"{TUNED_BACKFILL},default_queue_depth=100000,sched_min_interval=0"
SCHEDULERS = {
    "Slurm's defaults": {"wiki2": False, "scheduler": False},
    "Slurm's fastest": {"wiki2": False, "scheduler": False, "parameters": FASTEST_SLURM},
    "wikisched": {},
}
LAST = "--nice=1000000"
CPUS, ARRAY_TASKS, QUIET_SECONDS = 8, 1000, 60


def large_cluster(setup, nodes, parameters=None, **keywords):
    """n0 is the one real node. The partition of the others begins closed."""
    settings = {"NodeName": f"c[1-{nodes}] CPUs={CPUS} RealMemory=16000 State=CLOUD",
                "SuspendProgram": "/bin/true", "ResumeProgram": "/bin/true", "SuspendTime": 36000,
                "ResumeTimeout": 30000, "ResumeRate": 0, "PrivateData": "cloud",
                "MaxArraySize": 100001, "SchedulerParameters": parameters}
    return running_cluster(setup, {"n0": "CPUs=1"}, settings=settings, **keywords, partitions=[
        f"cloud Nodes=c[1-{nodes}],n0 Default=YES State=DOWN"])


def wait_until_allocated(cluster, cpus):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while int(cluster.run("sinfo -h -o %C").split("/")[0]) < cpus:
        assert time.monotonic() < deadline, "the jobs never started"
        time.sleep(0.1)


def burst_seconds(cluster, nodes):
    cluster.run("scontrol create reservation ReservationName=all Users=nobody StartTime=now"
                f" Duration=600 Nodes=c[1-{nodes}]")
    cluster.run("scontrol update PartitionName=cloud State=UP")
    cluster.submit(f"-o /dev/null -x n0 --array=1-{nodes * CPUS}")
    time.sleep(3)  # for either scheduler to find that nothing fits, and come to rest
    began = time.monotonic()
    cluster.run("scontrol delete ReservationName=all")
    wait_until_allocated(cluster, nodes * CPUS)
    return time.monotonic() - began


def burst(setup):
    """The tasks of an array fill a real slurmctld's nodes at once, in elapsed time"""
    heading("Nodes", "Starts", "Slurm's fastest", "wikisched", "Ratio", "The bridge's peak memory")
    for nodes in (100, 1000):
        with large_cluster(setup, nodes, **SCHEDULERS["Slurm's fastest"]) as cluster:
            theirs = burst_seconds(cluster, nodes)
        with large_cluster(setup, nodes) as cluster:
            ours = burst_seconds(cluster, nodes)
            cluster.run("wikiquery status")
            memory = peak_mb(cluster.pid("wikibridge"))
        row(nodes, nodes * CPUS, duration(theirs), duration(ours), f"{theirs / ours:.1f}",
            f"{memory} MB")


def fill_and_queue(cluster, nodes, waiting):
    """Wide jobs fill the cloud nodes. The waiting jobs are arrays of different requests, and an
    update gives each task a record of its own, as if it had been submitted alone."""
    dice = random.Random(1)
    cluster.run("scontrol update PartitionName=cloud State=UP")
    for _ in range(nodes // 100):
        cluster.submit(f"-o /dev/null -x n0 -N100 --exclusive -t {dice.randint(600, 1440)}")
    wait_until_allocated(cluster, nodes * CPUS)
    # Or Slurm's fastest settings would go through the whole queue after each of these commands.
    cluster.run("scontrol update PartitionName=cloud State=DOWN")
    for _ in range(waiting // ARRAY_TASKS):
        array = cluster.submit(f"-o /dev/null -n {dice.choice((2, 4, 8, 8, 32, 128))} {LAST}"
                               f" -t {dice.randint(1, 1440)} --array=1-{ARRAY_TASKS}")
        cluster.run(f"scontrol update JobId={array}_[2-{ARRAY_TASKS}] Comment=alone",
                    seconds=PATIENCE_SECONDS)
    cluster.run("scontrol update PartitionName=cloud State=UP")


def seconds_to_next_start(cluster):
    """A script on n0 notes when it begins, and when it ends. It is at the head of the queue,
    because Slurm's backfill does not get as far as the end."""
    marks = cluster.out / "marks"
    script = f"date +%s.%N >>{marks}; sleep 4; date +%s.%N >>{marks}"
    for _ in range(4):
        cluster.submit("-o /dev/null -t 1", script)
    wait_for(lambda: marks.exists() and len(marks.read_text().split()) == 8, "four jobs in turn",
             PATIENCE_SECONDS)
    times = [float(word) for word in marks.read_text().split()]
    return statistics.median(times[end + 1] - times[end] for end in (1, 3, 5))


def share_of_a_core(pids, seconds):
    before = sum(map(cpu_seconds, pids))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, pids)) - before) / seconds


def long_queue(setup):
    """A full cluster and a long queue on a real slurmctld, in elapsed time"""
    heading("Nodes", "Waiting", "Scheduler", "A job ends, until the next starts", "sbatch",
            "squeue", "CPU at rest", "The bridge's peak memory")
    for nodes, waiting in ((1000, 10000), (10000, 100000)):
        for name, keywords in SCHEDULERS.items():
            with large_cluster(setup, nodes, **keywords) as cluster:
                fill_and_queue(cluster, nodes, waiting)
                daemons = ["slurmctld", *(["wikibridge", "wikisched"] if cluster.wiki2 else [])]
                pids = [cluster.pid(daemon) for daemon in daemons]
                next_start = seconds_to_next_start(cluster)
                time.sleep(QUIET_SECONDS / 4)
                at_rest = share_of_a_core(pids, QUIET_SECONDS)
                sbatch = statistics.median(seconds_taken(lambda: cluster.submit(f"-n8 {LAST}"))
                                           for _ in range(21))
                squeue = statistics.median(seconds_taken(lambda: cluster.run("squeue -u nobody"))
                                           for _ in range(11))
                row(nodes, waiting, name, *map(duration, (next_start, sbatch, squeue)),
                    f"{at_rest:.1%}", f"{peak_mb(pids[1])} MB" if cluster.wiki2 else "")


def memory(setup):
    """The bridge's peak memory on a real slurmctld"""
    heading("Nodes", "Running", "Waiting", "The bridge's peak memory")
    with large_cluster(setup, 500) as cluster:
        burst_seconds(cluster, 500)
        time.sleep(QUIET_SECONDS / 4)
        row(500, 500 * CPUS, 0, f"{peak_mb(cluster.pid('wikibridge'))} MB")
    with large_cluster(setup, 1000) as cluster:
        fill_and_queue(cluster, 1000, 20000)
        time.sleep(QUIET_SECONDS)
        row(1000, 10, 20000, f"{peak_mb(cluster.pid('wikibridge'))} MB")
