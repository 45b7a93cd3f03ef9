"""Slurm's association and QOS limits, on a real slurmdbd."""
import random
import re
import time

import pytest

from bridge_client import ask, records, wait_for_reason
from cluster import wait_for

USERS = ("nobody", "daemon", "bin", "games")
NODES = {
    "n1": "CPUs=32", "n2": "CPUs=16",
    "t1": "Sockets=1 CoresPerSocket=8 ThreadsPerCore=2",
    "a1": "CPUs=32 Gres=gpu:a100:12", "v1": "CPUs=32 Gres=gpu:v100:12",
}
PARTITIONS = (
    "batch Nodes=ALL Default=YES",
    "billed Nodes=ALL TRESBillingWeights=CPU=1.5,Mem=4G,GRES/gpu=3",
    "small Nodes=n[1-2] MaxTime=30 MaxNodes=1",
    "closed Nodes=t1",
)
SETTINGS = {
    "AccountingStorageEnforce": "limits,qos,safe",
    "AccountingStorageTRES": "gres/gpu,gres/gpu:a100,gres/gpu:v100,license/matlab",
    "PriorityType": "priority/multifactor",
    # Usage must not decay between wikisched's answer and Slurm's.
    "PriorityCalcPeriod": 1000,
}


def make_site(make, **settings):
    return make(NODES, partitions=PARTITIONS, licenses="matlab:50", accounting=[],
                settings={**SETTINGS, **settings}, policy="RMPOLLINTERVAL 1")


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_site(make_shared_cluster)


@pytest.fixture
def site(shared):
    yield shared
    shared.cancel()


def limits_of(cluster, options):
    """The last row is the one that was asked for."""
    return cluster.query(f"limits {options}")["credentials"][-1]["limits"]


def change(cluster, *commands):
    """Runs sacctmgr, and waits until wikisched has planned with the changes."""
    cluster.sacctmgr(*commands)
    marker = int(re.search(r"GrpJobs=(\d+)",
                           cluster.run("scontrol show assoc_mgr flags=qos qos=marker"))[1])
    wait_for(lambda: [limit["hard"] for limit in limits_of(cluster, "-q marker")] == [marker],
             "wikisched to hear of sacctmgr's changes")


def add_account(cluster, name, *more, limits=""):
    change(cluster, f"add account {name} {limits}",
           f"add user {','.join(USERS[:2])} account={name}", *more)


def refusals(cluster):
    return cluster.query("status")["counters"]["refusals"]


def waits_for(cluster, job, code):
    def answer():
        found = cluster.query(f"job {job}")
        return found if (found.get("reason") or {}).get("code") == code else None
    return wait_for(answer, f"job {job} to wait for {code}")


def test_a_job_at_a_limit_is_explained_and_starts_when_the_limit_clears(site):
    change(site, "add account faculty GrpTRES=cpu=6", "add account lab parent=faculty",
           "add user nobody,daemon account=lab")
    before = refusals(site)
    short = site.running("-A lab -w n1 -n2 -t 20", user="nobody")
    long = site.running("-A lab -w n1 -n3 -t 50", user="daemon")
    job = site.submit("-A lab -w n2 -n3", user="nobody")
    answer = waits_for(site, job, "limit")
    assert answer["reason"]["text"].startswith(
        "GrpTRES for account faculty allows 6 CPUs, and 5 CPUs are already in use; this job needs "
        f"3 CPUs more; the limit is used by jobs {short}, {long}; by their time limits")
    assert answer["limit_clears_time"] == site.query(f"job {short}")["start"]["time"] + 20 * 60
    wait_for_reason(site, job, "AssocGrpCpuLimit: GrpTRES for account faculty allows 6 CPUs")
    assert re.search(r"^ faculty +GrpTRES cpu +5 +6\n  lab\n   lab +daemon\n   lab +nobody$",
                     site.run("wikiquery limits -A faculty"), re.MULTILINE)
    tried = site.query("try -A lab -n3 -t 5", user="nobody")
    assert "GrpTRES for account faculty" in tried["reason"]["text"]

    site.cancel(short)
    site.wait_for_state(job, "RUNNING")
    last = site.submit("-A lab -w n2", user="nobody")
    waits_for(site, last, "limit")
    site.sacctmgr("modify account faculty set GrpTRES=cpu=7")
    site.wait_for_state(last, "RUNNING")
    site.sacctmgr("modify account lab set GrpJobs=1")
    wait_for_reason(site, site.submit("-A lab", user="nobody"), "AssocGrpJobsLimit: GrpJobs for")
    assert refusals(site) == before


def test_the_table_of_waits_knows_the_askers_limits(site):
    add_account(site, "narrow", limits="MaxTRES=cpu=4")
    table = site.query("free --table -A narrow -d 10m", user="nobody")["table"]
    assert {cell["cpus"] for cell in table if cell["starts_now"]} == {1, 4}
    assert "MaxTRES for user nobody in account narrow" in table[-1]["reason"]["text"]


def test_limits_hold_while_slurmdbd_is_down(site):
    add_account(site, "solo", limits="MaxJobs=2")
    before = refusals(site)
    site.stop("slurmdbd")
    try:
        site.restart("wikibridge")
        array = site.submit("-A solo --array=1-4", user="nobody")
        wait_for(lambda: list(site.queue().values()).count("RUNNING") == 2, "two tasks to run")
        assert "MaxJobs for user nobody in account solo" in waits_for(
            site, f"{array}_3", "limit")["reason"]["text"]
        site.attempt(f"scancel {array}_1")
        site.wait_for_state(f"{array}_3", "RUNNING")
        assert refusals(site) == before
    finally:
        site.start_daemon("slurmdbd")


def test_qos_flags_and_operators_lift_bounds(site):
    add_account(site, "lifted", "add qos wide Flags=PartitionTimeLimit,PartitionMaxNodes",
                "modify account lifted set qos+=wide", limits="MaxWall=100 MaxTRES=cpu=4")
    site.running("-A lifted -p small -q wide -N2 -t 90", user="nobody")
    long = site.submit("-A lifted -t 200", user="nobody")
    large = site.submit("-A lifted -n6", user="nobody")
    assert "MaxWall" in waits_for(site, long, "job_limit")["reason"]["text"]
    assert "MaxTRES" in waits_for(site, large, "job_limit")["reason"]["text"]
    site.run(f"scontrol update job={long} TimeLimit=201")
    site.run(f"scontrol update job={large} NumCPUs=7 NumTasks=7")
    site.wait_for_state(long, "RUNNING")
    site.wait_for_state(large, "RUNNING")


@pytest.mark.parametrize("closing,opening", [
    ("AllowGroups=daemon", "AllowGroups=nogroup"), ("AllowAccounts=host", "AllowAccounts=ALL"),
    ("DenyAccounts=guest", "DenyAccounts=host"), ("AllowQos=marker", "AllowQos=ALL"),
    ("DenyQos=normal", "DenyQos=marker")])
def test_a_closed_partition_is_not_tried(site, closing, opening):
    if "guest" not in site.run("sacctmgr -n list account"):
        add_account(site, "guest", "add account host")
    before = refusals(site)
    site.running("-w n1 --exclusive")
    site.running("-w n2 --exclusive")
    site.run("wikictl pause")
    job = site.submit("-A guest -p closed,small", user="nobody")
    site.run(f"scontrol update partition=closed {closing}")
    setting, value = closing.split("=")
    wait_for(lambda: records(site)["partition", "closed"].get(setting.upper()) == value,
             "the bridge to see the partition closed")
    site.wait_for_passes()
    site.run("wikictl continue")
    waits_for(site, job, "resources")
    site.run(f"scontrol update partition=closed {opening}")
    site.wait_for_state(job, "RUNNING")
    assert refusals(site) == before


def test_running_minutes_for_each_user_and_a_list_of_qos(site):
    if site.slurm_version() < (24, 11):
        pytest.skip("this Slurm has no limits on each user's running minutes, and no lists of QOS")
    add_account(site, "lists", "add qos first Priority=9 MaxTRESRunMinsPerUser=cpu=15",
                "add qos second MaxJobsPerUser=1", "modify account lists set qos+=first,second")
    before = refusals(site)
    jobs = [site.running("-A lists -q first,second -w n1", user="nobody") for _ in range(2)]
    assert [site.field(job, "%q") for job in jobs] == ["first", "second"]
    third = site.submit("-A lists -q first,second -w n1", user="nobody")
    settle(site)
    assert "MaxTRESRunMinsPerUser for user nobody in QOS first allows 15 CPU-minutes, and 10 " in (
        waits_for(site, third, "limit")["reason"]["text"])
    site.cancel(jobs[0])
    site.wait_for_state(third, "RUNNING")
    assert refusals(site) == before


def random_tres(dice, scale=1):
    most = {"cpu": 14, "mem": 3000, "node": 3, "billing": 24, "gres/gpu": 4, "gres/gpu:a100": 3,
            "license/matlab": 5}
    return ",".join(f"{name}={dice.randint(most[name] // 3, most[name]) * scale}"
                    for name in dice.sample(sorted(most), dice.randint(1, 2)))


def random_limits(dice, is_qos, count):
    choices = {
        "GrpJobs": dice.randint(2, 6), "GrpTRES": random_tres(dice),
        "GrpTRESMins": random_tres(dice, 30), "GrpTRESRunMins": random_tres(dice, 30),
        "MaxTRES": random_tres(dice), "MaxTRESMins": random_tres(dice, 15),
        "MaxTRESPerNode": dice.choice(["cpu=3", "gres/gpu=1", "mem=600"]),
        # Slurm applies UsageFactorSafe twice if both are set.
        dice.choice(["MaxWall", "GrpWall"]): dice.choice([25, 45]),
    }
    if is_qos:
        choices.update(
            MaxJobsPerUser=dice.randint(1, 4), MaxJobsPerAccount=dice.randint(2, 5),
            MaxTRESPerUser=random_tres(dice), MaxTRESPerAccount=random_tres(dice),
            MinTRES=dice.choice(["cpu=2", "gres/gpu=1"]), LimitFactor=dice.choice([0.5, 1.5, 2]),
            UsageFactor=dice.choice([0, 0.5, 2]))
    else:
        choices.update(MaxJobs=dice.randint(1, 4))
    return " ".join(f"{name}={choices[name]}" for name in dice.sample(sorted(choices), count))


def random_accounting(dice, prefix):
    """Returns sacctmgr's commands, the QOS, and the (user, account) pairs."""
    qos = [f"{prefix}q{i}" for i in range(3)]
    commands = []
    for name in qos:
        flags = [flag for flag in ("OverPartQOS", "UsageFactorSafe") if dice.random() < 0.3]
        commands.append(f"add qos {name} {random_limits(dice, True, dice.randint(1, 3))}"
                        + (f" Flags={','.join(flags)}" if flags else ""))
    accounts, members = [], []
    for i in range(4):
        parent = dice.choice(accounts) if accounts and dice.random() < 0.8 else "root"
        accounts.append(f"{prefix}a{i}")
        commands.append(f"add account {accounts[-1]} parent={parent} qos={','.join(qos)} "
                        + random_limits(dice, False, dice.randint(1, 2)))
    for account in dice.sample(accounts, 3):
        for user in dice.sample(USERS, 2):
            members.append((user, account))
            commands.append(f"add user {user} account={account} "
                            + random_limits(dice, False, dice.choice([0, 0, 1])))
    return commands, qos, members


def random_request(dice):
    one_node = ["", "", "-n2", "-n3", "-c2", "-N1-2 --ntasks-per-node=2"]
    gpus = dice.choice(["", "", "", "", "--gres=gpu:1", "--gres=gpu:a100:1", "--gres=gpu:v100:2",
                        "--gpus=2"])
    others = ["-N2", "-N2 -n5", "-N1-3", "-w t1", "-w n2 --exclusive"]
    return " ".join(filter(None, [
        dice.choice(one_node if gpus else one_node + others), gpus,
        dice.choice(["", "", "--mem=500", "--mem-per-cpu=300"]),
        dice.choice(["", "", "", "-L matlab:2"]),
        f"-t {dice.choice([5, 10, 20, 40])}",
    ]))


def settle(cluster):
    """Waits until wikisched has Slurm's latest figures, and starts nothing more."""
    def is_settled():
        before = cluster.queue()
        # Figures that are read in the second of a start count that job twice.
        time.sleep(1)
        change(cluster)
        cluster.wait_for_passes(1)
        return cluster.queue() == before and "COMPLETING" not in before.values()
    wait_for(is_settled, "the queue to come to rest")


def check_waiting_jobs(cluster, requests, story):
    """Orders Slurm to start each job that waits for a limit, on the fewest nodes that a job with no
    limits would get. Returns how many it has refused."""
    refused = 0
    for job in cluster.query("jobs")["jobs"]:
        reason = job.get("reason") or {}
        assert reason.get("code") not in ("deferred", "batch_hold", "slurm"), (job, story)
        # With another job, the limit has room now, which is kept for that job's promised start.
        if reason.get("code") not in ("limit", "job_limit") or "other_job" in reason:
            continue
        least = re.sub(r"-N1-\d", "-N1", requests[job["id"]])
        tried = cluster.query(f"try {least} -p batch")
        if tried["starts_now"]:
            tasks = ":".join(f"{node}*{count}" for node, count in tried["task_map"].items())
            reply = ask(cluster, f"STARTJOB ARG={job['id']} TASKLIST={tasks} EXT=1")
            assert "KIND=limit" in reply, f"job {job['id']}, {reason}, {tasks}: {reply}\n{story}"
            refused += 1
    return refused


def play(cluster, seed):
    dice = random.Random(seed)
    commands, qos, members = random_accounting(dice, f"s{seed}")
    change(cluster, *commands)
    commands.append(f"scontrol update partition=billed QOS={dice.choice(qos)}")
    cluster.run(commands[-1])
    wait_for(lambda: any(row.get("partitions") == ["billed"] and row["name"] in qos
                         for row in cluster.query("limits")["credentials"]), "the partition's QOS")
    before, requests = refusals(cluster), {}
    # Starts within one pass and starts in separate passes are counted in different ways.
    cluster.run("wikictl pause")
    for number in range(30):
        if number == 20:
            cluster.run("wikictl continue")
        user, account = dice.choice(members)
        request = random_request(dice)
        partition = dice.choice(["batch", "batch", "billed", "billed", "billed,batch"])
        command = f"sbatch -A {account} -q {dice.choice(qos)} -p {partition} {request}"
        # Slurm rejects some jobs at once, and then prints no id.
        job = cluster.attempt(f"{command} --parsable -o /dev/null --wrap 'exec sleep 3600'",
                              user=user).stdout.strip()
        requests[job] = request
        commands.append(f"{command}  # {user}, job {job}")
    story = "\n".join(commands)
    settle(cluster)
    refused = check_waiting_jobs(cluster, requests, story)
    cluster.run(f"wikiquery snapshot pass-{seed}.json")
    cluster.run(f"wikisim --replay pass-{seed}.json")
    running = sorted(job for job, state in cluster.queue().items() if state == "RUNNING")
    if running:
        cluster.cancel(*dice.sample(running, (len(running) + 1) // 2))
    settle(cluster)
    refused += check_waiting_jobs(cluster, requests, story)
    assert refusals(cluster) == before, (re.findall(".*refused.*", cluster.log()), story)
    assert not cluster.query("status")["counters"]["rejected_plans"], story
    cluster.cancel()
    return len(running), refused


def play_all(cluster, seeds):
    started, refused = map(sum, zip(*(play(cluster, seed) for seed in seeds)))
    print(f"{started} jobs started at once, and Slurm confirmed {refused} waits for a limit")
    assert started >= 3 * len(seeds) and refused >= 5 * len(seeds), "the seeds test too little"


def test_slurm_agrees_on_random_limits(site):
    play_all(site, range(1, 3))


@pytest.mark.long
@pytest.mark.parametrize("first,settings", [
    (100, {}),
    (200, {"AccountingStorageEnforce": "limits,qos", "PriorityType": "priority/basic"}),
    (300, {"PriorityFlags": "MAX_TRES", "SelectTypeParameters": "CR_Core"})])
def test_slurm_agrees_on_many_random_limits(make_cluster, first, settings):
    play_all(make_site(make_cluster, **settings), range(first, first + 6))
