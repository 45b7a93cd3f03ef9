"""CompleteWait: nothing starts while a job is completing."""
import pytest

from cluster import wait_for


@pytest.mark.parametrize("wiki2", [True, pytest.param(False, marks=pytest.mark.long)])
def test_only_the_partitions_on_its_nodes_wait(make_cluster, wiki2):
    cluster = make_cluster({"n1": "CPUs=1", "n2": "CPUs=1", "n3": "CPUs=1"}, start=False,
                           partitions=("batch Nodes=n[1-2] Default=YES", "apart Nodes=n3"),
                           wiki2=wiki2, scheduler=wiki2)
    epilog, done = cluster.dir / "epilog", cluster.dir / "done"
    epilog.write_text(f"#!/bin/sh\nuntil [ -e {done} ]; do /bin/sleep 0.1; done\n")
    epilog.chmod(0o755)
    cluster.settings = {"CompleteWait": 600, "Epilog": epilog,
                        "SchedulerParameters": "batch_sched_delay=0,reduce_completing_frag"}
    cluster.start()
    cluster.wait_for_state(cluster.submit("-w n1", "true"), "COMPLETING")
    held_back = cluster.submit("-w n2")
    cluster.running("-p apart")
    if wiki2:
        wait_for(lambda: "CompleteWait" in cluster.query(f"job {held_back}")["reason"]["text"],
                 "the true reason")
    assert cluster.state(held_back) == "PENDING"
    done.touch()
    cluster.wait_for_state(held_back, "RUNNING")
