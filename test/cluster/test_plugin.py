"""Slurm's own checks, chores and tools work under sched/wiki2 as they do under its backfill."""
import re
import shutil

import pytest

from bridge_client import ask, start, wait_for_reason
from cluster import DEADLINE_SECONDS, OTHER_USER, wait_for


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster(
        {"n1": "CPUs=4", "n2": "CPUs=4"}, scheduler=False, wiki_conf="FallbackAfter=0",
        partitions=["batch Nodes=ALL Default=YES", "high Nodes=ALL PriorityTier=10"],
        settings={"ScronParameters": "enable", "PriorityType": "priority/multifactor",
                  "PriorityWeightPartition": 1000},
        accounting=["add account lab,other,narrow",
                    f"add user {OTHER_USER} account=lab GrpTRES=cpu=5",
                    f"add user {OTHER_USER} account=narrow GrpTRES=node=1",
                    f"add user {OTHER_USER} account=other"])


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


def test_a_start_is_refused_at_an_accounting_limit_however_often_it_is_tried(cluster):
    first, second = (cluster.submit("-A lab -N1-2 -n4", user=OTHER_USER) for _ in range(2))
    start(cluster, first, "n1*2:n2*2")
    for _ in range(3):
        assert "AssocGrpCpuLimit" in ask(cluster, f"STARTJOB ARG={second} TASKLIST=n1*2:n2*2")
    assert cluster.field(second, "%r").startswith("AssocGrpCpuLimit")
    cluster.cancel(first)
    start(cluster, second, "n1*2:n2*2")


def test_a_range_that_was_refused_at_a_limit_starts_on_fewer_nodes(cluster):
    job = cluster.submit("-A narrow -N1-2", user=OTHER_USER)
    assert "AssocGrpNodeLimit" in ask(cluster, f"STARTJOB ARG={job} TASKLIST=n1:n2")
    start(cluster, job, "n1")


def test_a_waiting_job_in_a_higher_tier_stops_no_start(cluster):
    start(cluster, cluster.submit(), "n1")
    cluster.submit("-p high -N2 --exclusive")
    start(cluster, cluster.submit(), "n2")


def test_sacct_has_the_request_and_the_priority_that_the_job_had(cluster):
    job = cluster.submit("-n3 --nice=7", script="true")
    priority = cluster.field(job, "%Q")
    start(cluster, job, "n1:n2*2")
    sacct = f"sacct -nXP -j {job} -o state,reqnodes,reqcpus,nnodes,priority,admincomment"
    wanted = f"COMPLETED|1|3|2|{priority}|"
    wait_for(lambda: cluster.run(sacct) == wanted, f"sacct to say {wanted}")


def test_dependencies_and_begin_times_are_followed(cluster):
    parent = cluster.submit(script="true")
    child, late = cluster.submit(f"-d afterok:{parent}"), cluster.submit("--begin=now+3")
    never = cluster.submit(f"-d afternotok:{parent}")
    killed = cluster.submit(f"-d afternotok:{parent} --kill-on-invalid-dep=yes")
    assert "Dependency" in ask(cluster, f"STARTJOB ARG={child} TASKLIST=n1")
    start(cluster, parent, "n1")
    wait_for_reason(cluster, never, "DependencyNeverSatisfied")
    cluster.wait_for_state(killed, "CANCELLED")
    for job in (child, late):
        wait_for_reason(cluster, job, "None")
        start(cluster, job, "n1")


def test_a_job_that_can_no_longer_meet_its_deadline_is_ended(cluster):
    cluster.wait_for_state(cluster.submit("-t 1 --deadline=now+63"), "DEADLINE")


def test_a_limit_that_is_set_later_holds_a_waiting_job_back(cluster):
    """Until a start is tried, the reason is left to wikisched, which does not run here."""
    job = cluster.submit("-A other", user=OTHER_USER)
    cluster.sacctmgr(f"modify user {OTHER_USER} where account=other set MaxJobs=0")
    assert "AssocMaxJobsLimit" in ask(cluster, f"STARTJOB ARG={job} TASKLIST=n1")
    assert cluster.field(job, "%T %r").startswith("PENDING AssocMaxJobsLimit")


def test_test_only_names_a_time_and_nodes(cluster):
    answer = cluster.attempt("sbatch --test-only -N2 --wrap true")
    assert re.search(r"to start at \S+ .*using 2 processors on nodes n\[1-2\]", answer.stderr)


def test_a_scrontab_job_waits_for_the_scheduler_and_comes_again(cluster):
    if not shutil.which("scrontab", path=cluster.env["PATH"]):
        pytest.skip("this Slurm comes without scrontab")
    cluster.run("scrontab -", input=f"#SCRON -t 1\n* * * * * touch {cluster.out}/cron\n")
    job, = cluster.queue()
    wait_for(lambda: cluster.field(job, "%r") == "None", "the next minute", 60 + DEADLINE_SECONDS)
    start(cluster, job, "n1")
    wait_for((cluster.out / "cron").exists, "the job to run")
    wait_for_reason(cluster, job, "BeginTime")
    cluster.run("scrontab -r")


def test_a_job_may_spread_over_more_nodes_after_a_restart_too(make_cluster):
    cluster = make_cluster({f"n{number}": "CPUs=2" for number in range(1, 4)})
    job = cluster.submit("-n3 --hold")
    for node in cluster.nodes:
        cluster.running(f"-w {node}")
    cluster.restart_slurmctld_with(settings={})
    cluster.run(f"scontrol release {job}")
    cluster.wait_for_state(job, "RUNNING")
