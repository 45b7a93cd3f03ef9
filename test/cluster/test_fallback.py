"""What Slurm does while wikisched is down, and the holds that outlast the daemon."""
import json
import time

import pytest

from cluster import OTHER_USER, wait_for
from preemption import PARTITIONS, preempting_policy, reason, settle

FALLBACK_SECONDS = 3
POLICY = preempting_policy("SUSPEND")


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=2", "n2": "CPUs=2"}, partitions=PARTITIONS,
                               policy=POLICY, wiki_conf=f"FallbackAfter={FALLBACK_SECONDS}")


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    if "wikisched" not in shared.daemons:
        shared.start_daemon("wikisched")
    shared.write_policy(POLICY)
    shared.run("wikictl reload")
    shared.run("wikictl continue")


def fallback(cluster):
    """From the daemon, or from the bridge while the daemon is down."""
    return json.loads(cluster.attempt("wikiquery status --json").stdout)["fallback"]


def test_slurm_stands_in_keeps_the_holds_and_stands_down(cluster):
    cluster.run("wikictl pause")
    held, array = cluster.submit(user=OTHER_USER), cluster.submit("--array=1-50")
    cluster.run(f"wikictl hold {held} {array}")
    cluster.run("wikictl continue")
    assert fallback(cluster)["unsafe"] is None
    assert fallback(cluster)["text"] in cluster.run("wikiquery status")

    cluster.kill("wikisched")
    job = cluster.running()
    assert fallback(cluster)["standing_in"]
    assert [other for other, state in cluster.queue().items() if state != "PENDING"] == [job]

    logged = len(cluster.log())
    cluster.start_daemon("wikisched")
    cluster.wait_for_log("Slurm's own scheduler stood in for")
    assert "Slurm's own scheduler ran for" in cluster.run("wikiquery status")
    cluster.wait_for_log(f"job {cluster.running()} started on")
    # The policy's weights replace Slurm's priorities, and each start of the daemon says so.
    assert not [line for line in cluster.log()[logged:].splitlines()
                if ("warning" in line or "error" in line) and "PriorityType=" not in line]
    assert reason(cluster, held)["code"] == "admin_hold"


def pause(cluster):
    cluster.run("wikictl pause")


def set_a_limit(cluster):
    cluster.write_policy(POLICY + "USERCFG[nobody] MAXJOB=1")
    cluster.run("wikictl reload")


def reserve(cluster):
    cluster.run("wikictl reserve maint --nodes n2 --start +24:00:00 --duration 1:00:00")


def suspend_a_victim(cluster):
    cluster.running("-w n1 -n2")
    cluster.running("-p urgent -w n1 -n2")


@pytest.mark.parametrize("make_unsafe, words", [
    (pause, "paused"), (set_a_limit, "MAXJOB"), (reserve, "maint"),
    (suspend_a_victim, "suspended")])
def test_slurm_does_not_stand_in_when_that_is_unsafe(cluster, make_unsafe, words):
    make_unsafe(cluster)
    cluster.kill("wikisched")
    job = cluster.submit("-p plain")
    time.sleep(FALLBACK_SECONDS + 1.5)  # what is tested is that nothing happens in this time
    said = fallback(cluster)
    assert not said["standing_in"] and words in said["text"]
    assert cluster.state(job) == "PENDING"

    cluster.start_daemon("wikisched")
    cluster.attempt("wikictl unreserve maint")
    cluster.run("wikictl continue")
    cluster.wait_for_state(job, "RUNNING")


def test_a_hold_is_slurms_too_and_scontrol_releases_it(cluster):
    cluster.run("wikictl pause")
    own, other = cluster.submit(user=OTHER_USER), cluster.submit(user=OTHER_USER)
    cluster.run(f"wikictl hold {own}", user=OTHER_USER)
    cluster.run(f"wikictl hold {other}")
    cluster.run("wikictl continue")
    assert cluster.field(own, "%r").startswith("JobHeldUser")
    assert cluster.field(other, "%r").startswith("JobHeldAdmin")

    # A user cannot get round an admin's hold by making it their own first.
    for verb in ("release", "uhold", "hold", "release"):
        cluster.attempt(f"scontrol {verb} {other}", user=OTHER_USER)
    cluster.run(f"scontrol release {own}", user=OTHER_USER)
    cluster.wait_for_state(own, "RUNNING")
    settle(cluster)
    assert reason(cluster, other)["code"] == "admin_hold"
    assert "started" in cluster.run(f"wikictl run {other}")


def test_a_task_far_down_an_array_is_held_alone(cluster):
    cluster.run("wikictl pause")
    array = cluster.submit("--array=1-500")
    cluster.run(f"wikictl hold {array}_400")
    assert cluster.field(f"{array}_400", "%r").startswith("JobHeldAdmin")
    assert "Held" not in cluster.field(f"{array}_399", "%r")
    cluster.run(f"wikictl release {array}")
    wait_for(lambda: "Held" not in cluster.field(f"{array}_400", "%r"), "the task's release")
    cluster.run(f"scancel {array}")
