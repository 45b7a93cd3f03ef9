"""Mixed jobs with preemption, while the three daemons are killed at random.

The verdict comes from Slurm alone. At debug3 its select plugin logs, under its locks, each time
that a job takes or gives up its cores, and `scontrol -d show job` says which those are.
They must be as many on each node as the daemon's log says that it planned."""
import itertools
import math
import os
import random
import re
import signal
import time
from collections import Counter

import pytest

from cluster import wait_for
from preemption import PARTITIONS, preempting_policy

NODES = {"n1": "CPUs=2", "n2": "CPUs=4", "n3": "CPUs=4 Gres=gpu:2", "n4": "CPUs=8",
         "n5": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2", "n6": "CPUs=8 Gres=gpu:1"}
# Cores, and threads on each, by the node's number.
LAYOUTS = {1: (2, 1), 2: (4, 1), 3: (4, 1), 4: (8, 1), 5: (4, 2), 6: (8, 1)}
POLICY = preempting_policy("SUSPEND") + """RESERVATIONDEPTH 3
FSPOLICY DEDICATEDPS
FSUSERWEIGHT 1
USERCFG[DEFAULT] FSTARGET=30
LOGFILEMAXSIZE 0"""
SHAPES = ["-n1", "-n1", "-n1", "-n2", "-n3", "-n2 -c2", "-N2", "-N2 -n5", "-N3 --ntasks-per-node=2",
          "-n7", "-N1 -n2 --mem=6000", "-n1 --gres=gpu:1", "-N1 -n1 --exclusive", "-N2-3 -n4",
          "-n2 -x n4,n6", "-n2 -w n2"]
# Too wide for what happens to be idle, so that they preempt.
URGENT_SHAPES = ["-n12", "-n16", "-N4 -n10", "-N2 -n12", "-N1 -n8", "-N3 --ntasks-per-node=4"]
QUEUE_DEPTH = 40
SEED = int(os.environ.get("SOAK_SEED", 1))


class Soak:
    def __init__(self, cluster):
        self.cluster, self.dice = cluster, random.Random(SEED)
        self.jobs, self.shapes, self.cores, self.ends = [], {}, {}, {}
        self.unfinished = 0

    def submit(self):
        dice = self.dice
        partition = dice.choices(["batch", "plain", "urgent"], [16, 1, 3])[0]
        seconds = dice.uniform(0.1, 0.5) if partition == "urgent" else dice.uniform(0.2, 2.5)
        shape = dice.choice(URGENT_SHAPES if partition == "urgent" else SHAPES)
        options = f"-p {partition} -t {dice.choice([5, 10, 30])} {shape} -o /dev/null"
        if self.jobs and dice.random() < 0.05:
            options += f" -d afterany:{self.jobs[-1]}"
        script = f"echo $SLURM_JOB_ID >>began; sleep {seconds:.2f}; echo $SLURM_JOB_ID >>ended"
        self.jobs.append(self.cluster.submit(options, script,
                                             user=dice.choice([None, "nobody", "daemon"])))
        self.shapes[self.jobs[-1]] = shape
        self.unfinished += 1

    def look(self):
        """Notes each job's cores and end. Slurm lists a finished job for MinJobAge."""
        self.unfinished = 0
        for line in self.cluster.run("scontrol -d -o show job").splitlines():
            if not (found := re.match(r"JobId=(\d+).* JobState=(\S+)", line)):
                continue
            job, state = found.groups()
            if state in ("PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING"):
                self.unfinished += 1
            else:
                self.ends[job] = state
            if shares := re.findall(r" Nodes=(\S+) CPU_IDs=(\S+)", line):
                self.cores[job] = {(node, cpu) for nodes, cpus in shares
                                   for node in numbers(nodes.strip("n[]")) for cpu in numbers(cpus)}

    def kill(self, daemon):
        """After SIGKILL slurmctld itself forgets its last few seconds, and would rerun jobs."""
        time.sleep(self.dice.random() / 10)
        self.cluster.restart(daemon, signal.SIGTERM if daemon == "slurmctld" else signal.SIGKILL)

    def wait_for_room(self, most):
        """Fails only if no job at all ends for a long time."""
        while self.unfinished > most:
            ended = len(self.ends)

            def moved():
                time.sleep(0.3)
                self.look()
                return len(self.ends) > ended or self.unfinished <= most
            wait_for(moved, "any job to end", 180)

    def assert_each_ran_once(self):
        """Excepts a job that failed because slurmd deleted its script. slurmd does that if it calls
        a new slurmstepd whose socket is bound but not yet listening, under any scheduler."""
        purged = {job for node in self.cluster.nodes for job in re.findall(
            r"Purging vestigial job script \S*/job0*(\d+)/", self.cluster.log(node))}
        lost = {job for job in purged if self.ends.get(job) == "FAILED"}
        assert len(lost) <= 1 + len(self.jobs) // 500, f"slurmd lost many scripts: {lost}"
        assert self.ends == {job: "FAILED" if job in lost else "COMPLETED" for job in self.jobs}
        for name in ("began", "ended"):
            assert (Counter((self.cluster.out / name).read_text().split())
                    == Counter(job for job in self.jobs if job not in lost))


def numbers(ranges):
    spans = [[int(end) for end in span.split("-")] for span in ranges.split(",")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]


def replay_cores(slurm_log, cores):
    """Returns how often each job took its cores, having checked that they were free."""
    holders, takings = {}, Counter()
    for verb, job in re.findall(r"(adding|removed) JobId=(\d+) (?:to|from) part", slurm_log):
        if verb == "removed":
            holders = {core: holder for core, holder in holders.items() if holder != job}
        elif job not in holders.values():  # a restart adds the running jobs again
            takings[job] += 1
            clashes = {core: holders[core] for core in cores[job] if core in holders}
            assert not clashes, f"job {job} was given cores that others had: {clashes}"
            holders.update(dict.fromkeys(cores[job], job))
    return takings


def planned_cpus(shape, task_map):
    """{node number: CPUs} that a map such as "n1*2 n[3-4]*1" takes, in whole cores."""
    per_task = int(found[1]) if (found := re.search(r"-c(\d+)", shape)) else 1
    planned = {}
    for nodes, tasks in re.findall(r"n\[?([-,\d]+)]?\*(\d+)", task_map):
        for node in numbers(nodes):
            cores, threads = LAYOUTS[node]
            if "--exclusive" not in shape:
                cores = math.ceil(int(tasks) * per_task / threads)
            planned[node] = cores * threads
    return planned


def compare_maps(scheduler_log, soak):
    """Returns how many starts were logged, having checked that each got just what was planned."""
    starts = dict(re.findall(r"job (\d+) started on (.*?) in ", scheduler_log))
    for job, task_map in starts.items():
        given = Counter(node for node, _ in soak.cores[job])
        assert given == planned_cpus(soak.shapes[job], task_map), \
            f"the map of job {job} ({soak.shapes[job]}) shifted from {task_map}"
    return len(starts)


def test_the_judge_sees_a_shifted_map():
    soak = Soak(None)
    soak.shapes, soak.cores = {"1": "-n3"}, {"1": {(2, 0), (2, 1), (3, 0)}}
    assert compare_maps("job 1 started on n2*2 n3*1 in batch", soak) == 1
    with pytest.raises(AssertionError, match="shifted"):
        compare_maps("job 1 started on n2*1 n3*2 in batch", soak)


def test_the_judge_sees_a_shared_core():
    cores = {"1": {(1, 0), (1, 1)}, "2": {(1, 1)}}
    apart = "adding JobId=1 to part\nremoved JobId=1 from part\nadding JobId=2 to part\n"
    assert replay_cores(apart, cores) == {"1": 1, "2": 1}
    with pytest.raises(AssertionError, match="others had"):
        replay_cores(apart + "adding JobId=1 to part\n", cores)


@pytest.mark.parametrize("job_count, kill_count", [
    pytest.param(100, 6, id="short"), pytest.param(2000, 50, id="long", marks=pytest.mark.long)])
def test_soak(make_cluster, job_count, kill_count):
    cluster = make_cluster(NODES, partitions=PARTITIONS, policy=POLICY,
                           settings={"SlurmctldDebug": "debug3", "MinJobAge": 60})
    for name in ("began", "ended"):
        (cluster.out / name).touch()
        (cluster.out / name).chmod(0o666)
    soak = Soak(cluster)
    kill_points = dict(zip(soak.dice.sample(range(QUEUE_DEPTH // 2, job_count), kill_count),
                           itertools.cycle(["wikisched", "wikibridge", "slurmctld"])))

    for number in range(job_count):
        soak.wait_for_room(QUEUE_DEPTH)
        soak.submit()
        if number in kill_points:
            soak.kill(kill_points[number])
    soak.wait_for_room(0)

    soak.assert_each_ran_once()
    takings = replay_cores(cluster.log("slurmctld"), soak.cores)
    assert set(takings) == set(soak.jobs)
    resumes = sum(takings.values()) - len(takings)
    assert resumes > 0, "nothing was preempted"
    # A kill can keep the answer to a start, and so its line, from the daemon.
    compared = compare_maps(cluster.log(), soak)
    assert compared > job_count * 3 // 4
    assert "checker rejected" not in cluster.log()
    assert cluster.stop("wikisched") == 0
    print(f"seed {SEED}: {job_count} jobs, {resumes} suspended and resumed, {kill_count} kills,"
          f" {cluster.log().count('was refused')} refusals,"
          f" {compared} maps as planned")
