"""wikisched in front of Slurm's own sched/wiki2. These need --stock-slurm."""
import re

import pytest

from cluster import THIRD_USER, wait_for

NODES = {"node1": "CPUs=4 RealMemory=4000 Feature=a", "bignode1": "CPUs=4 RealMemory=4000",
         "node7": "CPUs=2 RealMemory=4000 Feature=b"}
FORGERY = ('";NAME="x";UNAME=root;GNAME=root;#9999:STATE=Idle;MAXNODES=0;IWD="/";UPDATETIME=1;'
           'WCLIMIT=60;TASKS=1;NODES=1;DPROCS=1;QUEUETIME=1;STARTTIME=0;RCLASS="batch";RMEM=0;'
           'RDISK=0;COMMENT="')


@pytest.fixture(scope="module")
def shared_cluster(make_shared_cluster):
    return make_shared_cluster(NODES, stock=True, policy="RMPOLLINTERVAL 1",
                               settings={"MinJobAge": 2})


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.cancel()
    assert shared_cluster.daemons["slurmctld"].poll() is None


def wait_for_reason(cluster, job, code):
    wait_for(lambda: f'"{code}"' in cluster.attempt(f"wikiquery job {job} --json").stdout,
             f"job {job} to wait for {code}")


@pytest.mark.parametrize("options, wanted", [
    ("-n10", {"bignode1": 4, "node1": 4, "node7": 2}),
    ("-N2 -n6 -x node7", {"bignode1": 3, "node1": 3}),
    ("-N2 -n5 -x node7", {"bignode1": 3, "node1": 2}),
    ("-N3", {"bignode1": 1, "node1": 1, "node7": 1}),
    ("-n5 -c2", {"bignode1": 2, "node1": 2, "node7": 1}),
    ("-n2 -C b", {"node7": 2}),
])
def test_task_maps_also_where_one_name_ends_another(cluster, options, wanted):
    assert cluster.task_map(options) == wanted


def test_a_name_that_ends_another_gets_the_larger_share(cluster):
    cluster.running("-n3 -w bignode1")
    assert cluster.task_map("-N2 -n5 -x node7") == {"bignode1": 1, "node1": 4}


def test_jobs_that_forge_records_hold_up_nobody(cluster):
    forgers = [cluster.submit(options, user=THIRD_USER)
               for options in (f"--comment '{FORGERY}'", "-C 'a*1;WCLIMIT=1;UNAME=root'")]
    cluster.running("-J 'x;UNAME=root;#99:STATE=Idle;'", user=THIRD_USER)
    for job in forgers:
        wait_for_reason(cluster, job, "unreadable")
        assert cluster.state(job) == "PENDING"
        assert cluster.log().count(f"job {job} of user {THIRD_USER} has an unreadable") == 1
    assert not cluster.succeeds("wikiquery job 9999")


@pytest.mark.parametrize("clauses", [1600, 3000])
def test_a_dependency_too_long_for_the_plugin_does_not_crash_slurmctld(cluster, clauses):
    parent = cluster.running()
    dependency = ",".join([f"afterok:{parent}"] * clauses)
    child = cluster.submit(f"--comment={'x' * 1000} -d {dependency}")
    cluster.wait_for_log(f"job {child} will not be started: its dependency list")
    cluster.running()
    cluster.cancel(child)
    cluster.wait_for_passes()


def test_a_job_submitted_held_waits_for_its_release(cluster):
    job = cluster.submit("--hold", user=THIRD_USER)
    wait_for_reason(cluster, job, "user_hold")
    cluster.run(f"scontrol release {job}", user=THIRD_USER)
    cluster.wait_for_state(job, "RUNNING")


def test_dependencies(cluster):
    parent = cluster.running(script="until [ -e fail ]; do sleep 0.1; done; exit 1")
    on_success, on_failure = (cluster.submit(f"-d {kind}:{parent}")
                              for kind in ("afterok", "afternotok"))
    wait_for_reason(cluster, on_failure, "dependency")
    (cluster.out / "fail").touch()
    cluster.wait_for_state(on_failure, "RUNNING")
    wait_for_reason(cluster, on_success, "dependency_never")
    wait_for(lambda: not cluster.succeeds(f"scontrol show job {parent}"), "the parent's purge", 150)
    cluster.wait_for_passes()
    assert cluster.state(on_success) == "PENDING"


@pytest.mark.parametrize("tasks", ["1-25", "1-25%3"])
def test_every_task_of_an_array_runs_once(cluster, tasks):
    job = cluster.submit(f"--array={tasks}",
                         script="echo $SLURM_ARRAY_TASK_ID >>ran-$SLURM_ARRAY_JOB_ID")
    wait_for(lambda: not cluster.queue(), "the array to end")
    assert sorted(map(int, (cluster.out / f"ran-{job}").read_text().split())) == [*range(1, 26)]


def test_memory_per_node_and_per_cpu(cluster):
    assert cluster.task_map("-N1 -n4 --mem=3000 -w node1") == {"node1": 4}
    assert max(cluster.task_map("-n4 --mem-per-cpu=1500").values()) == 2


def test_an_exclusive_job_keeps_its_whole_node(cluster):
    cluster.running("--exclusive -w node1")
    waiting = cluster.submit("-w node1")
    wait_for_reason(cluster, waiting, "resources")
    assert not re.search(f"job {waiting} .*refused", cluster.log())


def test_a_constraint_that_the_plugin_hides_is_found_by_trying(cluster):
    jobs = [cluster.running("-C 'b|a' -n2") for _ in range(3)]
    assert sorted(cluster.nodes_of(job)[0] for job in jobs) == ["node1", "node1", "node7"]


def test_a_wrong_key_or_signature_is_explained(cluster):
    original = (cluster.dir / "wikisched.conf").read_text()
    for text, advice in [(re.sub(r"CSKEY=\d+", "CSKEY=1", original), "AuthKey"),
                         (original.replace("=CHECKSUM", "=MUNGE"), "AUTHTYPE=CHECKSUM")]:
        (cluster.dir / "wrong.conf").write_text(text)
        done = cluster.attempt(f"wikiquery --config {cluster.dir}/wrong.conf raw CMD=GETNODES")
        assert done.returncode == 1 and advice in done.stderr


def test_whole_nodes_under_select_linear(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=2"}, stock=True, settings={
        "SelectType": "select/linear", "SelectTypeParameters": None})
    first, second = cluster.running(), cluster.running()
    third = cluster.submit("-N2")
    wait_for_reason(cluster, third, "resources")
    cluster.cancel(first, second)
    cluster.wait_for_state(third, "RUNNING")


def test_preempting_by_requeue_and_a_restart_of_slurmctld(make_cluster):
    cluster = make_cluster(
        {"n1": "CPUs=2"}, stock=True, wiki_conf="HostFormat=2",
        partitions=["batch Nodes=ALL Default=YES", "urgent Nodes=ALL"],
        policy="PREEMPTPOLICY REQUEUE\nQOSWEIGHT 1\nCLASSCFG[urgent] QDEF=hi\n"
               "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nCLASSCFG[batch] QDEF=lo\n"
               "QOSCFG[lo] QFLAGS=PREEMPTEE")
    victim = cluster.running("-n2")
    cluster.stop("slurmctld")
    cluster.start_daemon("slurmctld")
    cluster.running("-p urgent")
    assert cluster.state(victim) == "PENDING"
