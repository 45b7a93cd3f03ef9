"""doctor and the log say which of Slurm's settings are kept, already in shadow mode."""
import json
import os

import pytest

from cluster import wait_for


def verdicts(cluster):
    """{setting: "kept", "not kept" or "not needed"}"""
    checks = json.loads(cluster.attempt("wikiquery doctor --json").stdout)["checks"]
    return {check["text"].split(": ")[0]: check["check"] for check in checks
            if check["check"] in ("kept", "not kept", "not needed")}


def test_each_setting_in_use_is_listed_in_shadow_mode(make_cluster):
    cluster = make_cluster(
        {"n1": "CPUs=2 Weight=5", "n2": "CPUs=2 Weight=7"}, wiki2=False, scheduler=False,
        partitions=["batch Nodes=ALL Default=YES",
                    "urgent Nodes=ALL PriorityTier=10 PreemptMode=OFF"],
        policy="SERVERMODE TEST\nNODEALLOCATIONPOLICY FASTEST",
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "SUSPEND,GANG",
                  "PrivateData": "jobs", "OverTimeLimit": 5, "PriorityType": "priority/basic",
                  "SchedulerParameters": "bf_interval=60,bf_window=2880,from_the_future"})
    cluster.start_daemon("wikibridge", "--read-only")
    wait_for(lambda: verdicts(cluster), "the bridge to read Slurm")
    assert verdicts(cluster) == {
        "OverTimeLimit=5 min": "kept",
        "PreemptMode=GANG": "not kept",
        "PreemptMode=OFF (partition urgent)": "kept",
        "PreemptMode=SUSPEND": "kept",
        "PreemptType=preempt/partition_prio": "kept",
        "PriorityTier=10 (partition urgent)": "kept",
        "PriorityType=priority/basic": "kept",
        "PrivateData=jobs": "kept",
        "SchedulerParameters=bf_interval=60": "not needed",
        "SchedulerParameters=bf_window=2880": "kept",
        "SchedulerParameters=from_the_future": "not kept",
        "SelectType=select/cons_tres": "kept",
        "SelectTypeParameters=CR_CORE_MEMORY": "kept",
        "Weight=5 (node n1, and 1 more)": "not kept",
    }
    cluster.start_daemon("wikisched")
    cluster.wait_for_log(r"Weight=5 .* is not kept: NODEALLOCATIONPOLICY")
    cluster.run("scontrol update PartitionName=urgent LLN=YES")
    cluster.wait_for_log(r"LLN=YES \(partition urgent\) is not kept")
    assert cluster.log().count("PreemptMode=GANG is not kept") == 1


def test_what_is_set_in_slurmdbd_is_listed_too(make_cluster):
    cluster = make_cluster(
        {"n1": "CPUs=2"}, wiki2=False, scheduler=False, policy="SERVERMODE TEST\nQUEUETIMEWEIGHT 1",
        settings={"PriorityType": "priority/multifactor", "PriorityWeightFairshare": 9},
        accounting=["add federation league clusters=throwaway"])
    has_remote_use = cluster.slurm_version() >= (23, 2)
    if has_remote_use:
        cluster.sacctmgr("add resource tool count=9 type=license cluster=throwaway allowed=100",
                         "modify resource tool set LastConsumed=4")
    wait_for(lambda: "league" in cluster.run("scontrol show federation"), "the federation")
    cluster.start_daemon("wikibridge", "--read-only")
    found = wait_for(lambda: verdicts(cluster), "the bridge to read Slurm")
    assert {setting.split()[0] for setting, fate in found.items() if fate == "not kept"} == {
        "Federation=league", "PriorityType=priority/multifactor", "PriorityWeightFairShare=9",
        *["LastConsumed=YES"] * has_remote_use}


def test_tasks_and_serial_jobs_are_packed_as_under_backfill(make_cluster):
    def layout(wiki2):
        cluster = make_cluster(
            {"n1": "CPUs=4", "n2": "CPUs=4", "n3": "CPUs=4"}, wiki2=wiki2, scheduler=wiki2,
            settings={"SelectTypeParameters": "CR_Core_Memory,CR_Pack_Nodes",
                      "SchedulerParameters": "pack_serial_at_end,batch_sched_delay=0"})
        return [*(cluster.task_map(f"-N2 -x n3 {tasks}") for tasks in ("-n5 --exclusive", "-n6")),
                *(cluster.nodes_of(cluster.running()) for _ in range(2))]
    assert layout(True) == layout(False) == [{"n1": 4, "n2": 1}, {"n1": 4, "n2": 2}, ["n3"], ["n3"]]


def test_a_site_on_auth_slurm_is_told_that_it_needs_munge(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, start=False)
    if cluster.slurm_version() < (23, 11):
        pytest.skip("auth/slurm came with Slurm 23.11")
    cluster.run("mount -t tmpfs tmpfs /run")
    (cluster.dir / "slurm.key").touch(0o600)
    (cluster.dir / "slurm.key").write_bytes(os.urandom(256))
    cluster.settings = {"AuthType": "auth/slurm", "CredType": "cred/slurm"}
    cluster.start()
    cluster.running()
    assert verdicts(cluster)["AuthType=auth/slurm"] == "kept"
    cluster.stop("munged")
    assert "Slurm uses auth/slurm, but wikisched needs MUNGE" in cluster.attempt(
        "wikiquery doctor").stdout
    assert "munged must run" in cluster.attempt("wikiquery status").stderr
    cluster.wait_for_log("munged must run, even if Slurm uses auth/slurm")
