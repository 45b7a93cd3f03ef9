"""A bare --immediate gets its nodes at once or fails at once, as under Slurm's backfill."""
import pytest

from cluster import OTHER_USER, wait_for


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=4", "n2": "CPUs=4"},
                               policy=f"USERCFG[{OTHER_USER}] MAXPROC=6")


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


def refusal(cluster, options, user=None):
    """A refused request leaves no job behind."""
    before = cluster.queue()
    done = cluster.attempt(f"srun -I -t 2 {options} true", user=user)
    assert done.returncode != 0 and cluster.queue() == before
    return done.stderr


@pytest.mark.parametrize("user", [None, OTHER_USER])
def test_srun_gets_the_planned_map(cluster, user):
    assert cluster.task_map("-I -N2 -n6", user=user) == {"n1": 3, "n2": 3}


def test_salloc(cluster):
    assert cluster.run("salloc -I -t 2 -w n1 srun printenv SLURMD_NODENAME") == "n1"


def test_requests_from_one_shell_each_get_their_own_job(cluster):
    script = "for i in 1 2 3 4; do srun -I -t 2 -n1 printenv SLURM_JOB_ID & done; wait"
    assert len(set(cluster.run(["sh", "-c", script]).split())) == 4


def test_busy_nodes_and_a_dependency_refuse_it(cluster):
    blocker = cluster.running("-N2 -n7")
    assert "Requested nodes are busy" in refusal(cluster, "-n2")
    assert "Job dependency problem" in refusal(cluster, f"-d afterok:{blocker}")


def test_it_delays_no_promised_start_and_keeps_the_limits(cluster):
    assert "Unable to allocate" in refusal(cluster, "-n7", user=OTHER_USER)
    cluster.running("-n1 -t 1")
    promised = cluster.submit("-n8")
    wait_for(lambda: cluster.field(promised, "%S") != "N/A", "the promise")
    assert "Requested nodes are busy" in refusal(cluster, "-n1")


def test_slurms_own_rejection_is_passed_on(cluster):
    assert "invalid partition specified: nowhere" in refusal(cluster, "-p nowhere")
    assert "Memory specification can not be satisfied" in refusal(cluster, "--mem=1T")


def test_it_fails_while_the_scheduler_hangs(cluster):
    with cluster.frozen("wikisched"):
        assert "Requested nodes are busy" in refusal(cluster, "-n1")
