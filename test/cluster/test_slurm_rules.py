"""`wikiquery try`, the planner and the bridge agree with each other and with Slurm."""
import pytest

NODE = "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:4,widget:1"


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": NODE, "n2": NODE})


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


@pytest.mark.parametrize("options, nodes, per_node, per_task", [
    ("--gpus=8 -n8", 2, None, "gpu:1"),
    ("--gpus=6", 2, "gpu:3", None),
    ("--gpus=4 --gpus-per-node=2", 2, "gpu:2", None),
    ("--gpus=2 --gres=widget:1", 1, "widget:1,gpu:2", None),
])
def test_try_spreads_gpus_as_for_a_real_job(cluster, options, nodes, per_node, per_task):
    tried = cluster.query(f"try -t 5 {options}")["request"]
    job = cluster.running(f"-t 5 {options}")
    real = cluster.query(f"job {job}")["request"]
    for request in (tried, real):
        assert (request.get("gres_per_node"), request.get("gres_per_task")) == (per_node, per_task)
    assert len(cluster.nodes_of(job)) == nodes


def test_one_task_per_core_rounds_each_task_up_to_whole_cores(cluster):
    job = cluster.running("-t 5 -w n1 -n2 -c3 --ntasks-per-core=1")
    assert cluster.cpus_of(job) == {"n1": set(range(8))}
    assert not cluster.query("try -t 5 -w n1")["starts_now"]
