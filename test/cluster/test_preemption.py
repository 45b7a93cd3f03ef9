"""Preemption on a real Slurm, by each method."""
import time

import pytest

from cluster import wait_for
from preemption import PARTITIONS, preempting_policy, reason, settle


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=4 Gres=gpu:1", "n2": "CPUs=4"}, partitions=PARTITIONS,
                               policy=preempting_policy("SUSPEND"))


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    use_policy(shared, preempting_policy("SUSPEND"))


def use_policy(cluster, policy):
    cluster.write_policy(policy)
    cluster.run("wikictl reload")


@pytest.mark.torque
def test_a_maui_sites_policy_preempts_for_a_job_from_qsub(make_cluster):
    cluster = make_cluster(
        {"node1": "CPUs=2", "node3": "CPUs=4", "node4": "CPUs=2"},
        partitions=["workq Nodes=ALL Default=YES", "prio.q Nodes=node1,node4"],
        policy="""PREEMPTPOLICY SUSPEND
            ENABLEMULTINODEJOBS TRUE
            CLASSCFG[DEFAULT] QDEF=low
            CLASSCFG[prio.q] QDEF=high
            QOSCFG[high] PRIORITY=50000 QFLAGS=PREEMPTOR
            QOSCFG[DEFAULT] QFLAGS=PREEMPTEE
            QOSWEIGHT 1""")
    victim, bystander = cluster.running("-w node4"), cluster.running("-w node3")
    script = cluster.out / "urgent.sh"
    script.write_text("#!/bin/sh\nexec sleep 3600\n")

    urgent = cluster.run(f"qsub -q prio.q -l nodes=2:ppn=2 {script}")
    cluster.wait_for_state(urgent, "RUNNING")
    assert cluster.cpus_of(urgent) == {"node1": {0, 1}, "node4": {0, 1}}
    assert (cluster.state(victim), cluster.state(bystander)) == ("SUSPENDED", "RUNNING")
    cluster.wait_for_log(f"job {victim} suspended for job {urgent}")

    cluster.cancel(urgent)
    cluster.wait_for_state(victim, "RUNNING")


def test_only_fillers_that_end_first_use_a_victims_cpus(cluster):
    victim = cluster.running("-w n1 -n4 -t 30")
    cores = cluster.cpus_of(victim)
    short, long = (cluster.submit(f"-p plain -w n1 -t {minutes}") for minutes in (5, 20))
    urgent = cluster.running("-p urgent -w n1 -n2 -t 10")
    cluster.wait_for_state(short, "RUNNING")
    settle(cluster)
    assert (cluster.state(victim), cluster.state(long)) == ("SUSPENDED", "PENDING")

    cluster.cancel(urgent)
    settle(cluster)
    assert cluster.state(victim) == "SUSPENDED", "the filler still has one of its cores"

    cluster.cancel(short)
    cluster.wait_for_state(victim, "RUNNING")
    assert cluster.cpus_of(victim) == cores
    assert cluster.state(long) == "PENDING"


@pytest.mark.parametrize("held, wanted, obstacle", [
    ("--mem=12000", "--mem=8000", "preempt_memory"),
    ("--gres=gpu:1", "--gres=gpu:1", "preempt_gres")])
def test_nobody_is_suspended_for_what_suspending_does_not_free(cluster, held, wanted, obstacle):
    victim = cluster.running(f"-w n1 -n4 {held}")
    blocked = cluster.submit(f"-p urgent -N1 -w n1 -n2 {wanted}")
    wait_for(lambda: reason(cluster, blocked)["code"] == obstacle, obstacle)
    assert cluster.state(victim) == "RUNNING"

    cluster.running("-p urgent -N1 -w n1 -n2 --mem=2000")
    assert (cluster.state(victim), cluster.state(blocked)) == ("SUSPENDED", "PENDING")


def test_a_job_that_an_admin_suspended_stays_suspended(cluster):
    job = cluster.running("-w n1 -n4")
    cluster.cancel(cluster.running("-p urgent -w n1 -n4"))
    cluster.wait_for_log(f"job {job} resumed")

    cluster.run(f"scontrol suspend {job}")
    cluster.wait_for_log(f"job {job} was suspended from outside")
    settle(cluster)
    assert cluster.state(job) == "SUSPENDED"
    assert reason(cluster, job)["code"] == "admin_suspended"


def test_an_ordered_resume_waits_for_the_jobs_cores(cluster):
    job = cluster.running("-p plain -w n1 -n4")
    cluster.run(f"wikictl suspend {job}")
    other = cluster.running("-p plain -w n1 -n4")
    assert "once its CPUs are free" in cluster.run(f"wikictl resume {job}")
    assert cluster.state(job) == "SUSPENDED"
    cluster.cancel(other)
    cluster.wait_for_state(job, "RUNNING")


def test_a_young_job_is_preempted_once_it_has_had_its_minimum(cluster):
    use_policy(cluster, preempting_policy("SUSPEND") + "PREEMPTMINRUNTIME 3")
    victim = cluster.running("-w n1 -n4")
    urgent = cluster.running("-p urgent -w n1 -n4")
    started, preempted = (time.mktime(time.strptime(cluster.field(job, "%S"), "%Y-%m-%dT%H:%M:%S"))
                          for job in (victim, urgent))
    assert preempted - started >= 3


@pytest.mark.parametrize("method, fate", [("REQUEUE", "PENDING"), ("CANCEL", "CANCELLED")])
def test_the_room_waits_for_the_preemptor_while_its_victims_end(cluster, method, fate):
    use_policy(cluster, preempting_policy(method) + "QOSCFG[top] PRIORITY=9000\n"
               "CLASSCFG[plain] QDEF=top")
    quick = cluster.running("-w n1 -n4")
    slow = cluster.running("-w n2 -n4", script=f"trap '' TERM; touch {method}; sleep 3600")
    wait_for((cluster.out / method).exists, "the slow victim to ignore SIGTERM")
    cluster.run("wikictl pause")
    urgent = cluster.submit("-p urgent -N2 -n8")
    cluster.run("wikictl continue")
    rival = cluster.submit("-p plain -n1")

    cluster.wait_for_state(urgent, "RUNNING")
    assert [cluster.state(job) for job in (quick, slow, rival)] == [fate, fate, "PENDING"]
    assert f"job {urgent} was refused" not in cluster.log()


def test_slurms_own_plugin_gives_a_victim_its_time_back(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, partitions=PARTITIONS, stock=True,
                           policy=preempting_policy("SUSPEND") + "RMPOLLINTERVAL 1")
    victim = cluster.running("-n2 -t 10")
    urgent = cluster.running("-p urgent -n2")
    assert cluster.state(victim) == "SUSPENDED"
    cluster.restart("wikisched")
    cluster.wait_for_passes(3)
    cluster.cancel(urgent)
    cluster.wait_for_state(victim, "RUNNING")
    wait_for(lambda: cluster.field(victim, "%l") == "11:00", "the limit to be raised")
