"""Seeded random srun requests on uneven, threaded and partly busy nodes run where they were
planned."""
import itertools
import random
import re
import subprocess
from collections import Counter, namedtuple

import pytest

from cluster import wait_for

Node = namedtuple("Node", "sockets cores threads memory more")
NODES = {
    "n1": Node(1, 2, 1, 4000, "Features=old"),
    "n2": Node(1, 4, 1, 8000, "Features=old,ib Gres=gpu:v100:2"),
    "n3": Node(2, 4, 1, 16000, "Features=new,ib"),
    "n4": Node(1, 4, 2, 8000, "Features=new"),
    "n5": Node(2, 3, 2, 16000, "Features=new,ib Gres=gpu:a100:2,gpu:v100:1"),
    "n6": Node(1, 6, 1, 6000, "Features=old,ssd Gres=gpu:a100:1"),
}
THREADED = "n4,n5"
PARTITIONS = {"all": set(NODES), "low": {"n1", "n2", "n3"}, "high": {"n3", "n4", "n5", "n6"}}
CONSTRAINTS = {
    "ib": {"n2", "n3", "n5"},
    "new": {"n3", "n4", "n5"},
    "new&ib": {"n3", "n5"},
    "ib|ssd": {"n2", "n3", "n5", "n6"},
}
GRES = {
    "gpu:1": {"n2", "n5", "n6"},
    "gpu:2": {"n2", "n5"},
    "gpu:a100:1": {"n5", "n6"},
    "gpu:v100:1": {"n2", "n5"},
}
SRUN_SECONDS = 30


def random_size(dice):
    request, least = {}, dice.choice((1, 2, 2, 2, 3, 3, 4))
    most = least + dice.choice((0, 0, 0, 1, 2))
    if dice.random() < 0.6:
        request["nodes"] = f"{least}-{most}"
    if dice.random() < 0.75:
        request["ntasks"] = most + dice.randrange(3 * least + 1)
    if dice.random() < 0.2:
        request["ntasks-per-node"] = dice.randint(1, 3)
        if "ntasks" in request and "nodes" in request:
            request["ntasks"] = least * request["ntasks-per-node"] - dice.randrange(2) or 1
            request["ntasks"] = max(request["ntasks"], least)
    if dice.random() < 0.3:
        request["cpus-per-task"] = dice.choice((2, 2, 3, 4))
    if dice.random() < 0.12:
        request["mincpus"] = dice.randint(2, 5)
    return request


def random_request(dice):
    """srun's long options and their values."""
    request = random_size(dice)
    if dice.random() < 0.12:
        request["exclusive"] = None
    if dice.random() < 0.35:
        request.update([dice.choice((("mem", dice.choice((500, 3000, 5000))),
                                     ("mem-per-cpu", dice.choice((300, 900, 1900)))))])
    named = dice.sample(sorted(NODES), 3)
    if dice.random() < 0.15:
        several = "nodes" in request and not request["nodes"].startswith("1") and dice.randrange(2)
        request["nodelist"] = ",".join(named[:2 if several else 1])
    if dice.random() < 0.15:
        request["exclude"] = named[2]
    # Under any scheduler, Slurm 22.05 may fail to launch tasks that end in the middle of a core.
    if request.get("cpus-per-task") == 3:
        request["exclude"] = THREADED
        request.pop("nodelist", None)
    if dice.random() < 0.15:
        request["gres"] = dice.choice(sorted(GRES))
    if dice.random() < 0.2:
        request["constraint"] = dice.choice(sorted(CONSTRAINTS))
    if dice.random() < 0.25:
        request["partition"] = dice.choice(("low", "high", "low,high", "high,low"))
    return request


def options(request):
    return [f"--{name}" if value is None else f"--{name}={value}"
            for name, value in request.items()]


def breaches(request, ran):
    """The options that the nodes and tasks in `ran` do not honour."""
    nodes = set(ran)
    least, most = map(int, request.get("nodes", f"1-{len(NODES)}").split("-"))
    honoured = {
        "nodes": least <= len(nodes) <= most,
        "ntasks": sum(ran.values()) == request.get("ntasks"),
        "ntasks-per-node": max(ran.values()) <= request.get("ntasks-per-node", 0),
        "nodelist": nodes >= set(request.get("nodelist", "").split(",")),
        "exclude": not nodes & set(request.get("exclude", "").split(",")),
        "gres": nodes <= GRES.get(request.get("gres"), nodes),
        "constraint": nodes <= CONSTRAINTS.get(request.get("constraint"), nodes),
        "partition": any(nodes <= PARTITIONS[name]
                         for name in request.get("partition", "all").split(",")),
    }
    return [name for name in request if not honoured.get(name, True)]


def capacity(request, node):
    """The tasks that an idle node can hold."""
    cpus, each = node.sockets * node.cores * node.threads, request.get("cpus-per-task", 1)
    served = node.memory // request.get("mem-per-cpu", 1) // node.threads * node.threads
    least = max(request.get("mincpus", 1), each * request.get("ntasks-per-node", 1),
                cpus * ("exclusive" in request))
    if request.get("mem", 0) > node.memory or least > min(cpus, served):
        return 0
    return min(min(cpus, served) // each, request.get("ntasks-per-node", cpus))


def could_ever_run(request):
    for count in range(1, len(NODES) + 1):
        for names in itertools.combinations(NODES, count):
            room = {name: capacity(request, NODES[name]) for name in names}
            if (all(room.values()) and count <= request.get("ntasks", count) <= sum(room.values())
                    and set(breaches(request, room)) <= {"ntasks"}):
                return True
    return False


def hangs_in_slurm_26(request):
    """These never run there, under Slurm's own backfill either."""
    if "ntasks-per-node" in request:
        return request.get("ntasks", request["ntasks-per-node"]) < request["ntasks-per-node"]
    return ("cpus-per-task" in request and "ntasks" not in request
            and "," in request.get("nodelist", ""))


def planned_map(cluster, job):
    text = cluster.wait_for_log(rf"job {job} started on (\S+)")[1]
    return {f"n{number}": int(tasks)
            for hosts, tasks in re.findall(r"n\[?([-,\d]+)]?\*(\d+)", text)
            for span in hosts.split(",")
            for number in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)}


def occupy(cluster, dice):
    """Takes some CPUs and memory of three nodes, and returns the jobs that do."""
    outputs = [cluster.attempt(f"salloc --no-shell -t 30 -w {node} -c {dice.randint(1, 2)}"
                               f" --mem={dice.choice((100, 2000))}").stderr
               for node in dice.sample(sorted(NODES), 3)]
    return [re.search(r"Granted job allocation (\d+)", output)[1] for output in outputs]


def run_beside(cluster, request, occupants):
    """Returns srun's output and errors. If the job has to wait, the occupants make way."""
    srun = cluster.spawn(["srun", "-t", "2", "-J", "random", *options(request),
                          "printenv", "SLURM_JOB_ID", "SLURMD_NODENAME"],
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: srun.poll() is not None or cluster.query("status")["reasons"],
             f"{request} to run or wait")
    if srun.poll() is None and occupants:
        cluster.cancel(*occupants)
        occupants.clear()
    try:
        printed = srun.communicate(timeout=SRUN_SECONDS)
    except subprocess.TimeoutExpired:
        printed = "", cluster.run("wikiquery jobs")
        cluster.run("scancel -n random")
    wait_for(lambda: set(cluster.queue()) == set(occupants), "srun's job to end")
    return printed


def run_random_requests(cluster, dice, count):
    """Yields that many requests that Slurm accepts, each with its srun's output and errors."""
    occupants, is_26 = [], cluster.slurm_version() >= (26, 5)
    for request in filter(could_ever_run, iter(lambda: random_request(dice), None)):
        if is_26 and hangs_in_slurm_26(request):
            continue
        if not occupants or dice.random() < 0.2:
            cluster.cancel()
            occupants = occupy(cluster, dice)
        output, errors = run_beside(cluster, request, occupants)
        if "Unable to allocate resources" not in errors:
            yield request, output, errors
            if not (count := count - 1):
                return


def fault_of(cluster, request, output, errors):
    job = re.search(r"^\d+$", output, re.M)
    if not job:
        return f"did not run: {errors}"
    if f"job {job[0]} started on the planned nodes, but" in cluster.log("wikibridge"):
        return f"job {job[0]} got other CPUs than those of {planned_map(cluster, job[0])}"
    ran, planned = dict(Counter(re.findall(r"^n\d$", output, re.M))), planned_map(cluster, job[0])
    # Given -c and no number of tasks, srun starts as many as the CPUs that it gets will run.
    if "cpus-per-task" in request and not request.keys() & {"ntasks", "ntasks-per-node"}:
        ran = dict.fromkeys(ran, 1)
    if ran != planned:
        return f"job {job[0]} was planned on {planned} but ran on {ran}"
    if "Ignoring --ntasks-per-node" in errors:
        request = {name: value for name, value in request.items() if name != "ntasks-per-node"}
    if breaches(request, ran):
        return f"job {job[0]} ran on {ran}, against its {breaches(request, ran)}"
    return None


def make_uneven_cluster(make_cluster, policy):
    nodes = {name: f"Sockets={node.sockets} CoresPerSocket={node.cores} RealMemory={node.memory}"
                   f" ThreadsPerCore={node.threads} {node.more}" for name, node in NODES.items()}
    partitions = [f"{name} Nodes={','.join(sorted(members))}" + " Default=YES" * (name == "all")
                  for name, members in PARTITIONS.items()]
    return make_cluster(nodes, partitions=partitions, policy=policy)


@pytest.mark.parametrize("seed, count, policy", [
    (1, 70, "NODEALLOCATIONPOLICY FIRSTAVAILABLE"),
    (2, 40, "NODEALLOCATIONPOLICY MINRESOURCE\nTASKLAYOUT PACKED"),
    pytest.param(3, 400, "NODEALLOCATIONPOLICY LASTAVAILABLE", marks=pytest.mark.long),
], ids=["balanced", "packed", "many"])
def test_random_requests_run_where_they_were_planned(make_cluster, seed, count, policy):
    cluster = make_uneven_cluster(make_cluster, policy)
    faults = [f"{' '.join(options(request))}: {fault}"
              for request, *printed in run_random_requests(cluster, random.Random(seed), count)
              if (fault := fault_of(cluster, request, *printed))]
    faults += re.findall(r".*\b(?:warning|error)\b.*", cluster.log())
    assert not faults, "\n".join(faults)
