"""The settings of wiki.conf and slurm.conf that change what the bridge does."""
import re
import socket
import time

import pytest

from bridge_client import ask, cpu_counts, job_record, order, records, start
from cluster import EVENT_PORT, WIKI_PORT, wait_for

PARTITIONS = ["batch Nodes=n[1-2] Default=YES", "side Nodes=n[2-3]"]


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({f"n{i}": "CPUs=2" for i in (1, 2, 3)}, partitions=PARTITIONS,
                               scheduler=False)


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


def restart_with(cluster, wiki_conf):
    cluster.wiki_conf = f"FallbackAfter=0\n{wiki_conf}"
    cluster.configure()
    cluster.restart("wikibridge")


def test_hidden_partitions(cluster):
    restart_with(cluster, "HidePartitionJobs=side\nHidePartitionNodes=side")
    hidden, both = cluster.submit("-p side"), cluster.submit("-p side,batch")
    shown = records(cluster)
    assert {key for kind, key in shown if kind == "node"} == {"n1", "n2"}
    assert ("job", both) in shown and ("job", hidden) not in shown
    assert re.findall(r"#(n\d):", order(cluster, "GETNODES ARG=0:ALL")) == ["n1", "n2"]
    listed = re.findall(r"#(\d+):", order(cluster, "GETJOBS ARG=0:ALL"))
    assert both in listed and hidden not in listed


def test_job_priority_run_leaves_every_job_to_slurm(cluster):
    restart_with(cluster, "JobPriority=run")
    running, waiting = cluster.running("-N2 -n4"), cluster.submit()
    assert "blocked" in job_record(cluster, waiting)["FLAGS"]
    restart_with(cluster, "JobPriority=hold")
    assert "STANDINGIN=0" in order(cluster, "GETFALLBACK EXT=1")
    cluster.cancel(running)
    start(cluster, waiting, "n2")


@pytest.mark.parametrize("host_format, wanted", [(0, "n1:n1:n2:n2"), (1, "n1*2:n2*2")])
def test_host_format(cluster, host_format, wanted):
    restart_with(cluster, f"HostFormat={host_format}")
    job = cluster.submit("-n4")
    start(cluster, job, "n[1-2]*2")
    assert f"TASKLIST={wanted};" in order(cluster, f"GETJOBS ARG=0:{job}")


def test_events_go_to_the_backup_host_and_are_delayed_but_not_dropped(cluster):
    def wait_for_event():
        with listener.accept()[0] as connection:
            return connection.recv(8), time.monotonic()

    with cluster.sandbox.listen(EVENT_PORT) as listener:
        listener.settimeout(30)
        began = time.monotonic()
        restart_with(cluster, "EHost=127.0.0.2\nEHostBackup=127.0.0.1\nJobAggregationTime=2")
        while wait_for_event()[0] != b"1235\0":  # any before it are the old bridge's
            continue
        cluster.submit()
        wait_for_event()
        cluster.submit()
        event, when = wait_for_event()
    assert event == b"1234\0" and when - began >= 2


def test_bind_address(cluster):
    def listens():
        with cluster.sandbox.network(), socket.socket() as client:
            return client.connect_ex(("127.0.0.2", WIKI_PORT)) == 0

    restart_with(cluster, "")
    assert not listens()
    restart_with(cluster, "BindAddress=0.0.0.0")
    assert listens()


def test_a_checksum_is_obeyed_only_with_the_key(cluster):
    cluster.write_policy("RMCFG[slurm] AUTHTYPE=CHECKSUM\nCLIENTCFG[RM:slurm] CSKEY=77")
    try:
        for wiki_conf, obeyed in (("", False), ("AuthKey=78", False), ("AuthKey=77", True)):
            restart_with(cluster, wiki_conf)
            assert ask(cluster, "GETNODES ARG=0:n1").startswith("SC=0 ") == obeyed, wiki_conf
    finally:
        cluster.write_policy("")


@pytest.mark.parametrize("parameters", [None, "CR_Memory"])
def test_select_linear_gives_each_job_whole_nodes(make_cluster, parameters):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=4", "n3": "CPUs=4"},
                           settings={"SelectType": "select/linear",
                                     "SelectTypeParameters": parameters})
    assert cluster.task_map("-w n1,n2 -n6") == {"n1": 2, "n2": 4}
    one, two = cluster.running("-w n2"), cluster.running("-N2 -n2")
    assert (cpu_counts(cluster, one), cpu_counts(cluster, two)) == ({"n2": 4}, {"n1": 2, "n3": 4})
    waiting = cluster.submit()
    wait_for(lambda: cluster.query(f"job {waiting}")["reason"]["code"] == "resources", "its reason")
    cluster.cancel(one)
    cluster.wait_for_state(waiting, "RUNNING")
    assert not re.findall(r".*\b(?:warning|error|refused)\b.*", cluster.log())
