"""The shipped sample and the recipes, on a real Slurm."""
import re
from collections import Counter
from pathlib import Path

from cluster import OTHER_USER
from test_policy import wait_for_reason

TOP = Path(__file__).parents[2]


def recipe(word):
    blocks = re.findall(r"```\n(.*?)```", (TOP / "docs/recipes.md").read_text(), re.DOTALL)
    (found,) = [block for block in blocks if word in block]
    return found


def test_the_samples_node_policy_spreads_a_burst_of_jobs(make_cluster):
    sample = (TOP / "conf/wikisched.conf").read_text().replace("#NODEALLOC", "NODEALLOC")
    cluster = make_cluster({"n1": "CPUs=64", "n2": "CPUs=64"}, start=False)
    cluster.policy = f"{sample}\nSERVERUSER root\nLOGFILE {cluster.dir}/wikisched.log"
    cluster.start()
    jobs = [cluster.submit() for _ in range(12)]
    for job in jobs:
        cluster.wait_for_state(job, "RUNNING")
    placed = Counter(cluster.nodes_of(job)[0] for job in jobs)
    # Both nodes report this host's load, but each as it was at a different moment.
    assert min(placed["n1"], placed["n2"]) >= 4


def test_weekly_maintenance_keeps_out_a_job_that_would_meet_it_on_any_day(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, policy=recipe("SRCFG[patching]"))
    wait_for_reason(cluster, cluster.submit("-t 8-0", user=OTHER_USER), "reservation")
    cluster.running("-t 8-0")


def test_a_groups_nodes_are_lent_only_to_short_jobs(make_cluster):
    cluster = make_cluster({"chem01": "CPUs=2"}, policy=recipe("SRCFG[chemistry]"))
    too_long = cluster.submit("-t 121")
    cluster.running("-t 120")
    wait_for_reason(cluster, too_long, "reservation")


def test_jobs_stay_on_one_switch(make_cluster):
    cluster = make_cluster({"n032": "CPUs=1", "n033": "CPUs=1", "n034": "CPUs=1"},
                           policy=recipe("switch1") + "NODEALLOCATIONPOLICY FIRSTAVAILABLE")
    assert cluster.task_map("-n2") == {"n033": 1, "n034": 1}


def test_spare_jobs_are_requeued_for_others(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, policy=recipe("CLASSCFG[spare]"),
                           partitions=["batch Nodes=ALL Default=YES", "spare Nodes=ALL"])
    spare = cluster.running("-p spare -n2")
    cluster.running("-n2")
    cluster.wait_for_state(spare, "PENDING")
