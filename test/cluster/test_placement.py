"""GPUs, sockets, switches and the choice of nodes are planned as Slurm can carry them out."""
import re

import pytest

from cluster import wait_for

MIXED = {
    "g1": "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:2 Features=a",
    "g2": "Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:4 Features=b",
    "n3": "Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 Features=b",
    "n4": "Sockets=1 CoresPerSocket=2 ThreadsPerCore=1",
    "s5": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 Weight=50",
}
PARTITIONS = ("batch Nodes=ALL Default=YES",
              "defaults Nodes=g1,g2 DefCpuPerGPU=2 DefMemPerGPU=700",
              "lln Nodes=n3,n4 LLN=YES",
              "shared Nodes=n3,n4 OverSubscribe=YES:2")
SIX = {f"n{number}": "CPUs=1" for number in range(1, 7)}


@pytest.fixture(scope="module")
def mixed_cluster(make_shared_cluster):
    return make_shared_cluster(MIXED, partitions=PARTITIONS,
                               settings={"AllowSpecResourcesUsage": "YES"})


@pytest.fixture
def mixed(mixed_cluster):
    yield mixed_cluster
    mixed_cluster.cancel()


def holdings(cluster, job):
    """{node: (CPUs, MB, GPUs)}, by Slurm's own account."""
    cpus = cluster.cpus_of(job)
    detail = cluster.run(f"scontrol -d show job {job}")
    return {node: (len(cpus[node]), int(memory), int(gpus or 0))
            for nodes, memory, gpus in re.findall(r"\sNodes=(\S+) .* Mem=(\d+) GRES=(?:gpu:(\d+))?",
                                                  detail)
            for node in cluster.hosts(nodes)}


def as_planned(cluster, options):
    """Runs a job whose first map Slurm must take."""
    job = cluster.running(options)
    cluster.assert_planned_alone()
    return job


@pytest.mark.parametrize(("options", "expected"), [
    ("--gpus=5", {"g1": (2, 200, 2), "g2": (1, 100, 3)}),
    ("--gpus=5 -n7", {"g1": (6, 600, 2), "g2": (1, 100, 3)}),
    ("--gpus=5 --cpus-per-gpu=2 --mem-per-gpu=300", {"g1": (4, 600, 2), "g2": (6, 900, 3)}),
    ("--gres=gpu:2 -N2 --ntasks-per-gpu=2", {"g1": (4, 400, 2), "g2": (4, 400, 2)}),
    ("-n6 --ntasks-per-gpu=2", {"g2": (6, 600, 3)}),
    ("-n3 --gpus-per-task=1 --cpus-per-gpu=2", {"g2": (6, 600, 3)}),
    ("--gpus=4 --gpus-per-node=2", {"g1": (2, 200, 2), "g2": (1, 100, 2)}),
    ("-p defaults --gres=gpu:3", {"g2": (6, 2100, 3)}),
    ("-p defaults -n3 --gpus-per-task=1", {"g2": (6, 2100, 3)}),
    ("-p defaults --gpus=5", {"g1": (4, 1400, 2), "g2": (6, 2100, 3)}),
])
def test_gpus_come_with_their_cpus_and_memory(mixed, options, expected):
    assert holdings(mixed, as_planned(mixed, options)) == expected


@pytest.mark.parametrize(("options", "expected"), [
    ("-n4", "n[3-4]"),  # before the nodes with GPUs
    ("-N1 -n4", "g1"),  # before the node with more weight
    ("--threads-per-core=2", "g1"),
    ("-n1 --cores-per-socket=4", "g2"),
    ("-N1 -n2 --ntasks-per-socket=1", "g1"),
    ("-N1 -n7 --core-spec=1", "g2"),
    ("-n4 --ntasks-per-node=2 --overcommit", "n[3-4]"),
    ("--sockets-per-node=2 --gpus-per-socket=2", "g2"),
    ("--prefer=a", "g1"),
    ("-C [a*1&b*2]", "g[1-2],n3"),
    ("-N3 -C a*1", "g1,n[3-4]"),
    ("-N2-4 --use-min-nodes", "n[3-4]"),
])
def test_a_job_gets_the_nodes_that_suit_it_best(mixed, options, expected):
    assert mixed.field(as_planned(mixed, options), "%N") == expected


def test_a_range_of_nodes_with_overcommit_has_a_cpu_on_each_node(mixed):
    job = mixed.submit("-N1-3 --ntasks-per-node=1 --overcommit", "srun true")
    mixed.wait_for_state(job, "COMPLETED")
    assert mixed.field(job, "%D") == "3"


def test_requests_for_sockets_start_wherever_slurm_lets_them(mixed):
    if mixed.slurm_version() < (23, 2):
        job = as_planned(mixed, "-N1 -n4 --ntasks-per-socket=1")
        assert mixed.cpus_of(job) == {"g1": {0, 1, 4, 5}}
        mixed.cancel()
    assert len(mixed.nodes_of(as_planned(mixed, "-N2-4 --ntasks-per-node=1 --spread-job"))) == 2
    mixed.cancel()
    as_planned(mixed, "-w g1 --gres=gpu:1")
    job = as_planned(mixed, "-w g1 --gpus-per-socket=1 --sockets-per-node=2")
    assert mixed.gpus_of(job) == {"g1": 1}


def test_arbitrary_tasks_get_enough_cpus_on_the_listed_nodes(mixed):
    as_planned(mixed, "-w n3")
    assert mixed.task_map("-m arbitrary -n4 -w g1,g1,g1,n3") == {"g1": 3, "n3": 1}
    mixed.assert_planned_alone()


def test_arbitrary_tasks_get_no_node_beyond_the_listed_ones(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4", "n2": "CPUs=2", "n3": "CPUs=4"},
                           policy="RMPOLLINTERVAL 1")
    filler = cluster.running("-w n1 -n3")
    job = cluster.submit("-m arbitrary -n4 -w n1,n1,n1,n2")
    cluster.wait_for_passes(4)
    assert cluster.state(job) == "PENDING"
    cluster.cancel(filler)
    cluster.wait_for_state(job, "RUNNING")
    assert cluster.nodes_of(job) == ["n1", "n2"]


def test_a_node_list_may_be_longer_than_the_job_needs(mixed):
    if mixed.slurm_version() < (23, 2):
        pytest.skip("this Slurm rejects such a job")
    as_planned(mixed, "-w n3 -n2")
    assert mixed.nodes_of(as_planned(mixed, "-N1 -w n3,s5")) == ["s5"]
    assert mixed.query("try -N1 -t5 -w n3,s5")["node_list"] == "s5"


def test_prefer_gives_way_when_the_preferred_nodes_are_busy(mixed):
    mixed.running("-w g1 --exclusive")
    assert mixed.nodes_of(as_planned(mixed, "--prefer=a")) == ["n4"]


def test_a_list_of_node_counts_and_of_tasks(mixed):
    if mixed.slurm_version() < (23, 11):
        pytest.skip("this Slurm keeps neither list")
    job = as_planned(mixed, "-N 2,4,8")
    assert len(mixed.nodes_of(job)) == 4
    mixed.cancel(job)
    job = as_planned(mixed, "-n4 -m arbitrary -w g2,g2,g2,n3")
    assert {node: len(cpus) for node, cpus in mixed.cpus_of(job).items()} == {"g2": 3, "n3": 1}


def test_lln_spreads_jobs(mixed):
    assert len({mixed.field(as_planned(mixed, "-p lln"), "%N") for _ in range(2)}) == 2


def test_oversubscribing_jobs_share_cpus_once_none_is_idle(mixed):
    nodes = [mixed.field(as_planned(mixed, "-p shared -s -c2"), "%N") for _ in range(4)]
    assert sorted(nodes[:2]) == sorted(nodes[2:]) == ["n3", "n4"]
    last = mixed.submit("-p shared -s")
    wait_for(lambda: mixed.field(last, "%r") != "None", "the fifth job to get a reason")
    assert mixed.query(f"job {last}")["reason"]["code"] == "resources"
    mixed.assert_planned_alone()


def test_jobs_go_where_the_free_cores_and_gpus_lie_as_they_need(make_cluster):
    node = "Sockets=2 CoresPerSocket=4 Gres=gpu:4"
    cluster = make_cluster({"a": node, "b": node}, start=False)
    cluster.bind_gpus("4-7", "4-7", "0-3", "0-3")
    cluster.start()
    whole_socket = as_planned(cluster, "-w a -n4 -m block:block --gres=gpu:1")
    halves = as_planned(cluster, "-w b -n4 --ntasks-per-socket=2")
    assert cluster.cpus_of(whole_socket)["a"] in ({0, 1, 2, 3}, {4, 5, 6, 7})
    assert cluster.cpus_of(halves) == {"b": {0, 1, 4, 5}}
    cluster.restart("wikibridge")  # a new bridge is told the cores again
    for options, node in (("--cores-per-socket=3", "a"), ("--sockets-per-node=2", "b"),
                          ("-N1 -n4 --ntasks-per-socket=2", "b"),
                          ("--gres=gpu:3 -n2 -N1 --gres-flags=enforce-binding", "b")):
        job = as_planned(cluster, options)
        assert cluster.nodes_of(job) == [node], options
        cluster.cancel(job)

    cluster.cancel(whole_socket)
    # This leaves two GPUs, which are on one socket and so come with only four cores.
    as_planned(cluster, "-w a -N1 --gres=gpu:2 --cpus-per-gpu=1 -m block:block"
                        " --gres-flags=enforce-binding")
    waiting = cluster.submit("-w a -N1 --gres=gpu:2 --cpus-per-gpu=3 --gres-flags=enforce-binding")
    assert wait_for(lambda: cluster.query(f"job {waiting}")["start"], "its start")["promised"]
    assert "single sockets" in cluster.query(f"job {waiting}")["reason"]["text"]
    cluster.assert_planned_alone()


def test_with_whole_sockets_a_job_gets_no_more_than_its_tasks_fill(make_cluster):
    cluster = make_cluster({"n1": "Sockets=2 CoresPerSocket=3"},
                           settings={"SelectTypeParameters": "CR_Socket_Memory"})
    jobs = [as_planned(cluster, "-n3") for _ in range(2)]
    assert [len(cluster.cpus_of(job)["n1"]) for job in jobs] == [3, 3]
    cluster.cancel()
    assert len(cluster.cpus_of(as_planned(cluster, "-n2 --ntasks-per-socket=1"))["n1"]) == 6


def start_with_topology(make_cluster, plugin, lines):
    cluster = make_cluster(SIX, settings={"TopologyPlugin": plugin}, start=False)
    if plugin == "topology/block" and cluster.slurm_version() < (24, 5):
        pytest.skip("this Slurm has no segments")
    (cluster.dir / "topology.conf").write_text("\n".join(lines) + "\n")
    return cluster.start()


def test_jobs_keep_to_few_switches_and_to_one_fabric(make_cluster):
    cluster = start_with_topology(make_cluster, "topology/tree", [
        "SwitchName=s1 Nodes=n[1,3]", "SwitchName=s2 Nodes=n[2,4]",
        "SwitchName=top Switches=s[1-2]", "SwitchName=apart Nodes=n5"])
    assert cluster.field(as_planned(cluster, "-N2"), "%N") in ("n[1,3]", "n[2,4]")
    cluster.cancel()
    assert cluster.field(as_planned(cluster, "-N3-6"), "%N") == "n[1-4]"
    cluster.cancel()

    # Slurm's test at submission finds that one switch is too few, and remembers that.
    assert len(cluster.nodes_of(as_planned(cluster, "-N3 --switches=1@0:01"))) == 3
    cluster.cancel()

    cluster.running("-w n1,n2")
    patient = cluster.submit("-N2 --switches=1@4:00")
    wait_for(lambda: "--switches=1" in cluster.run(f"wikiquery job {patient}"), "its reason")
    cluster.cancel(patient)
    assert cluster.field(as_planned(cluster, "-N2 --switches=1@0:02"), "%N") == "n[3-4]"


def test_jobs_keep_to_blocks_and_segments(make_cluster):
    cluster = start_with_topology(make_cluster, "topology/block", [
        "BlockName=b1 Nodes=n[1-3]", "BlockName=b2 Nodes=n[4-6]", "BlockSizes=3,6"])
    cluster.running("-w n1")
    other = cluster.running("-w n4 -t 15")
    whole = cluster.submit("-N3 -t 20")
    wait_for(lambda: cluster.field(whole, "%Y") == "n[1-3]", "a promise of one block")
    segments = cluster.running("-N4 --segment=2 -t 1")
    assert cluster.field(segments, "%N") == "n[2-3,5-6]"
    cluster.cancel(segments, other)
    cluster.wait_for_state(whole, "RUNNING")
    assert cluster.field(whole, "%N") == "n[4-6]"
    cluster.cancel()
    for node in ("n2", "n5"):
        cluster.running(f"-w {node}")
    assert len(cluster.nodes_of(cluster.running("-N2 --contiguous -x n4"))) == 2
    cluster.assert_planned_alone()


def test_sleeping_nodes_are_used_last_and_take_jobs_while_they_wake(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, settings={
        "SuspendProgram": "/bin/true", "ResumeProgram": "/bin/true", "SuspendTime": 36000,
        "ResumeTimeout": 3000, "ResumeRate": 0,
        "NodeName": ["c[9-10] CPUs=2 RealMemory=1000 State=CLOUD",
                     "x1 CPUs=1 RealMemory=1000 State=CLOUD Weight=9"]})

    def states():
        return {node["name"]: node["state"] for node in cluster.query("nodes")["nodes"]}

    assert states() == {"c9": "asleep", "c10": "asleep", "n1": "idle", "x1": "asleep"}
    assert cluster.nodes_of(cluster.running()) == ["n1"]
    first = cluster.submit()
    cluster.wait_for_state(first, "CONFIGURING")
    wait_for(lambda: states()["c10"] == "waking", "c10 to be shown as waking")
    second = cluster.submit()
    cluster.wait_for_state(second, "CONFIGURING")
    assert cluster.nodes_of(first) == cluster.nodes_of(second) == ["c10"]
    cluster.assert_planned_alone()
