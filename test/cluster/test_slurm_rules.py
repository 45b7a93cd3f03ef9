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
    shared.assert_planned_alone()


@pytest.mark.parametrize("options, per_job, per_node, gpus", [
    ("--gpus=8 -n8", "gpu:8", None, {"n1": 4, "n2": 4}),
    ("--gpus=6", "gpu:6", None, {"n1": 4, "n2": 2}),
    ("--gpus=4 --gpus-per-node=2", "gpu:4", "gpu:2", {"n1": 2, "n2": 2}),
    ("--gpus=2 --gres=widget:1", "gpu:2", "widget:1", {"n2": 2}),
])
def test_try_spreads_gpus_as_for_a_real_job(cluster, options, per_job, per_node, gpus):
    tried = cluster.query(f"try -t 5 {options}")
    job = cluster.running(f"-t 5 {options}")
    real = cluster.query(f"job {job}")
    for request in (tried["request"], real["request"]):
        assert (request.get("gres_per_job"), request.get("gres_per_node")) == (per_job, per_node)
    assert tried["task_map"] == real["task_map"]
    assert cluster.gpus_of(job) == gpus


def test_one_task_per_core_rounds_each_task_up_to_whole_cores(cluster):
    job = cluster.running("-t 5 -w n1 -n2 -c3 --ntasks-per-core=1")
    assert cluster.cpus_of(job) == {"n1": set(range(8))}
    assert not cluster.query("try -t 5 -w n1")["starts_now"]
