"""What the planner does not know of Slurm's rules costs a job nothing.

The rule here is MCS, which the planner does not know: a node runs the jobs of one user at a time.
"""
import pytest

from cluster import OTHER_USER, wait_for


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster(
        {"n1": "CPUs=4", "n2": "CPUs=4", "n3": "CPUs=4"}, licenses="matlab:1",
        settings={"MCSPlugin": "mcs/user", "MCSParameters": "enforced,select"},
        policy="NODEALLOCATIONPOLICY FIRSTAVAILABLE\nUSERCFG[daemon] MAXNODE=1\nRMPOLLINTERVAL 1")


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    log = shared.log("wikisched")
    assert "deferred" not in log and "keeps refusing" not in log and "rejected a plan" not in log


def counters(cluster):
    return cluster.query("status")["counters"]


def reason(cluster, job):
    return cluster.query(f"job {job}")["reason"]


def test_a_refused_map_becomes_slurms_choice(cluster):
    cluster.running("-w n1", user=OTHER_USER)
    before = counters(cluster)
    job = cluster.running("-n2")
    assert cluster.nodes_of(job) in (["n2"], ["n3"])
    wait_for(lambda: counters(cluster)["slurm_chosen_starts"] == before["slurm_chosen_starts"] + 1,
             "the start to be counted")
    assert counters(cluster)["refusals"] == before["refusals"] + 1
    shown = cluster.show(job)
    assert shown["ExcNodeList"] == shown["ReqNodeList"] == "(null)"


def test_slurms_choice_keeps_off_promised_nodes(cluster):
    cluster.running("-w n1 -t 60", user=OTHER_USER)
    cluster.running("-w n2 -t 5")
    promised = cluster.submit("-N1 -w n2 -n4 -t 60")
    wait_for(lambda: reason(cluster, promised)["code"] == "resources", "the promise")
    assert cluster.nodes_of(cluster.running("-n2 -t 30")) == ["n3"]


def test_slurms_choice_keeps_the_limits(cluster):
    cluster.running("-w n1", user=OTHER_USER)
    job = cluster.running("-N1-3", user="daemon")
    assert cluster.nodes_of(job) in (["n2"], ["n3"])


def test_jobs_that_slurm_cannot_place_hold_nothing_back(cluster):
    blockers = [cluster.running(f"-w {node} -t 60", user=OTHER_USER) for node in cluster.nodes]
    array = cluster.submit("--array=1-150 -n2")
    first = f"{array}_1"
    wait_for(lambda: "Slurm cannot place it on what is free" in cluster.field(first, "%r"),
             "the true reason")
    assert cluster.field(first, "%S") != "N/A"
    refusals = counters(cluster)["refusals"]
    cluster.cancel(cluster.running("-n3 -t 1", user=OTHER_USER))
    cluster.wait_for_passes()
    assert counters(cluster)["refusals"] == refusals

    cluster.cancel(blockers[1])
    for task in (1, 2):
        cluster.wait_for_state(f"{array}_{task}", "RUNNING")
        assert cluster.nodes_of(f"{array}_{task}") == ["n2"]


def test_a_job_that_waits_for_slurms_choice_is_not_overtaken(cluster):
    cluster.running("-w n1 -t 5", user=OTHER_USER)
    cluster.running("-N2 -w n[2-3] --exclusive -t 600", user=OTHER_USER)
    job = cluster.submit("-t 30")
    wait_for(lambda: reason(cluster, job)["code"] == "slurm_no_room", "the true reason")
    later = cluster.submit("-t 30", user=OTHER_USER)
    wait_for(lambda: cluster.field(later, "%r").startswith(("Priority", "Resources")),
             "the later job to wait")
    assert cluster.state(later) == "PENDING"


def test_never_is_said_once_slurm_agrees(cluster):
    job = cluster.submit("--hold -N2")
    cluster.run("scontrol update PartitionName=batch Nodes=n1")
    try:
        cluster.run(f"scontrol release {job}")
        wait_for(lambda: reason(cluster, job)["code"] == "never_fits", "the verdict")
    finally:
        cluster.run("scontrol update PartitionName=batch Nodes=ALL")
    cluster.wait_for_state(job, "RUNNING")


def test_time_min_gets_the_gap_before_a_reservation(cluster):
    cluster.running("-w n1 -t 5", user=OTHER_USER)
    cluster.run("scontrol create reservation ReservationName=work Users=daemon Nodes=ALL"
                " StartTime=now+30minutes Duration=600")
    try:
        job = cluster.running("-t 300 --time-min=10")
        assert cluster.field(job, "%l") in ("28:00", "29:00", "30:00")
        cluster.wait_for_log(f"job {job} started .*chosen by Slurm")
    finally:
        cluster.run("scontrol delete ReservationName=work")


def test_licenses_and_a_list_of_reservations_hold_for_slurms_choice(cluster):
    cluster.running("-w n1", user=OTHER_USER)
    holder = cluster.running("-w n2 -L matlab")
    for name, nodes in (("first", "n1"), ("second", "n3")):
        cluster.run(f"scontrol create reservation ReservationName={name} Users=root Nodes={nodes}"
                    " StartTime=now Duration=60 Flags=IGNORE_JOBS")
    try:
        job = cluster.submit("-L matlab --reservation=first,second")
        wait_for(lambda: reason(cluster, job)["code"] == "licenses", "the true reason")
        cluster.cancel(holder)
        cluster.wait_for_state(job, "RUNNING")
        assert cluster.nodes_of(job) == ["n3"]
        assert f"job {job} cannot run" not in cluster.log()
    finally:
        cluster.cancel()
        for name in ("first", "second"):
            cluster.run(f"scontrol delete ReservationName={name}")


def test_a_pass_with_slurms_answers_and_a_heterogeneous_job_replays(cluster):
    for node in cluster.nodes:
        cluster.running(f"-w {node} -t 60", user=OTHER_USER)
    job, het = cluster.submit("-n2"), cluster.submit("-n4 : -t 10 -n4")
    wait_for(lambda: reason(cluster, job)["code"] == "slurm_no_room"
             and cluster.field(job, "%S") != "N/A", "Slurm's answer")
    assert wait_for(lambda: cluster.query(f"job {het}")["start"], "a start time")
    cluster.run("wikiquery snapshot pass.jsonl")
    assert '"choices"' in (cluster.out / "pass.jsonl").read_text()
    cluster.run("wikisim --replay pass.jsonl")


def test_slurm_names_the_victims_where_the_planners_are_too_few(make_cluster):
    """The planner does not know that this partition's jobs need whole sockets."""
    cluster = make_cluster(
        {"n1": "Sockets=2 CoresPerSocket=2 ThreadsPerCore=1"},
        partitions=("low Nodes=ALL Default=YES",
                    "high Nodes=ALL PriorityTier=2 SelectTypeParameters=CR_Socket"),
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"})
    low = [cluster.running() for _ in range(4)]
    sockets = {job: min(cluster.cpus_of(job)["n1"]) // 2 for job in low}
    urgent = cluster.running("-p high")
    taken = min(cluster.cpus_of(urgent)["n1"]) // 2
    assert [cluster.state(job) for job in low] == [
        "PREEMPTED" if sockets[job] == taken else "RUNNING" for job in low]
    assert counters(cluster)["rejected_plans"] == 0


def test_slurms_choice_keeps_slurms_limits_and_names_no_private_job(make_cluster):
    cluster = make_cluster(
        {f"n{number}": "CPUs=4" for number in range(1, 5)},
        settings={"MCSPlugin": "mcs/user", "MCSParameters": "enforced,select",
                  "PrivateData": "jobs"},
        policy="NODEALLOCATIONPOLICY FIRSTAVAILABLE",
        accounting=["add account lab GrpTRES=cpu=2", f"add user {OTHER_USER} account=lab"])
    secret = cluster.running("-w n1 -J secret")
    first = cluster.running("-N1-4", user=OTHER_USER)
    cluster.wait_for_log(f"job {first} started .*chosen by Slurm")
    assert "n1" not in cluster.nodes_of(first) and len(cluster.nodes_of(first)) <= 2
    second = cluster.submit("-N2", user=OTHER_USER)
    wait_for(lambda: "AssocGrpCpuLimit" in cluster.field(second, "%r"), "the limit")
    cluster.cancel(first)
    cluster.wait_for_state(second, "RUNNING")
    cluster.cancel(second)

    barred = cluster.submit("-w n1", user=OTHER_USER)
    wait_for(lambda: reason(cluster, barred)["code"] == "slurm_no_room", "Slurm's answer")
    shown = cluster.run(f"wikiquery job {barred}", user=OTHER_USER)
    assert "secret" not in shown and f"job {secret}" not in shown


def test_prefer_can_make_a_job_run_whose_constraint_never_fits(make_cluster):
    """Slurm uses it in place of the constraint."""
    cluster = make_cluster({"n1": "CPUs=4 Feature=near", "n2": "CPUs=1 Feature=small"})
    assert cluster.nodes_of(cluster.running("-c2 --prefer=near -C small")) == ["n1"]
