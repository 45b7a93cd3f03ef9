"""A second daemon takes over with all the state, and the two never both act."""
import contextlib
import re
import signal
import time

import pytest

import faults
import test_soak as mixed
from cluster import wait_for
from faults import active, make_active, other_than, usage_of, wait_for_both, wait_until_active
from preemption import PARTITIONS, preempting_policy, reason

# No regular poll falls within a test, so whichever daemon is active must be told of each job.
POLICY = preempting_policy("SUSPEND") + "FSPOLICY DEDICATEDPS\nRMPOLLINTERVAL 1:00:00\n"
NODES = {"n1": "CPUs=2", "n2": "CPUs=2"}


@pytest.fixture(scope="module")
def two_hosts(make_shared_cluster):
    cluster = make_shared_cluster(NODES, partitions=PARTITIONS, backup=True,
                                  policy=POLICY + faults.ON_TWO_HOSTS)
    cluster.start_daemon("standby")
    return cluster


@contextlib.contextmanager
def state_at_stake(cluster):
    """Gives the daemon a hold, a reservation, usage and a victim, and afterwards checks them."""
    cluster.run("wikictl reserve maint --nodes n2 --duration 1h")
    victim = cluster.running("-n2", user="nobody")
    wait_for(lambda: cluster.run("wikictl continue") and usage_of(cluster, "nobody") > 4, "usage")
    usage = usage_of(cluster, "nobody")
    urgent = cluster.running("-p urgent -n2")
    held = cluster.submit("-p plain")
    cluster.run(f"wikictl hold {held}")
    assert cluster.state(victim) == "SUSPENDED"
    yield
    assert "maint" in cluster.run("wikiquery reservations")
    assert reason(cluster, held)["code"] == "admin_hold"
    assert usage_of(cluster, "nobody") >= usage
    cluster.cancel(urgent)
    cluster.wait_for_state(victim, "RUNNING")
    cluster.run("wikictl unreserve maint")
    assert cluster.nodes_of(cluster.running("-p plain")) == ["n2"]
    assert cluster.state(held) == "PENDING"
    cluster.cancel()


def time_takeover(cluster, daemon):
    began = time.monotonic()
    wait_until_active(cluster, daemon)
    print(f"{daemon} took over after {time.monotonic() - began:.1f} s")


def term_of(cluster):
    return max(int(path.suffix[1:]) for path in (cluster.dir / "scheduler").glob("lease.*"))


def test_a_frozen_daemon_on_the_same_host_is_deposed_and_then_stands_by(make_cluster):
    cluster = make_cluster(NODES, partitions=PARTITIONS,
                           policy=POLICY + "STANDBYHOST localhost\nMETRICSPORT 9777")
    cluster.start_daemon("standby")
    wait_for_both(cluster)
    assert "already running" in cluster.attempt("wikisched --foreground --standby").stderr
    assert re.search("Standby.*the primary is active.*is ready", cluster.run("wikiquery status"))
    old_term = term_of(cluster)
    # As logrotate does. The standby's line about its takeover must reach the new file.
    (cluster.dir / "wikisched.log").rename(cluster.dir / "wikisched.log.1")
    for daemon in ("wikisched", "standby"):
        cluster.send_signal(daemon, signal.SIGUSR1)
    with contextlib.ExitStack() as frost:
        with state_at_stake(cluster):
            frost.enter_context(cluster.frozen("wikisched"))
            time_takeover(cluster, "standby")
            assert "taking over from" in (cluster.dir / "wikisched.log").read_text()
        # The old daemon knows nothing of this pause, and would start the job.
        cluster.run("wikictl pause")
        job = cluster.submit()
        order = f"CMD=STARTJOB ARG={job} EXT=1 TERM={old_term} TASKLIST=n1"
        assert "SC=-425" in "".join(cluster.attempt(["wikiquery", "raw", order]).stdout)
    cluster.wait_for_log("another wikisched has taken over, so this one stops")
    wait_for_both(cluster)
    assert (active(cluster), cluster.state(job)) == ("standby", "PENDING")

    assert cluster.stop("standby") == 0
    wait_until_active(cluster, "wikisched")
    assert cluster.query("status")["paused"]
    cluster.run("wikictl continue")
    cluster.wait_for_state(job, "RUNNING")
    assert cluster.stop("wikisched") == 0


def test_the_primarys_whole_host_dies(two_hosts):
    cluster = two_hosts
    make_active(cluster, "wikisched")
    with contextlib.ExitStack() as outage:
        with state_at_stake(cluster):
            cluster.wait_for_saved_state()
            outage.enter_context(faults.primary_host_down(cluster))
            time_takeover(cluster, "standby")
            cluster.scheduler_host = None
            cluster.wait_for_control("backup")
            wait_for(lambda: cluster.succeeds("wikiquery status"), "the standby to find Slurm")
            # Each of Slurm's own commands would wait some seconds for the silent host.
            cluster.run("ip link set eth0 up", host="primary")
        cluster.scheduler_host = "primary"
    wait_for_both(cluster)
    cluster.cancel(cluster.running())
    assert active(cluster) == "standby"


def test_when_the_link_is_cut_the_daemon_that_reaches_slurm_schedules(two_hosts):
    cluster = two_hosts
    make_active(cluster, "standby")
    with contextlib.ExitStack() as cut, state_at_stake(cluster):
        cut.enter_context(faults.link_cut(cluster))
        time_takeover(cluster, "wikisched")
        wait_for_both(cluster)
    assert "because it no longer reaches Slurm" in cluster.log()


def test_a_state_folder_that_is_behind_the_bridge_catches_up(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, policy="RMPOLLINTERVAL 1")
    cluster.run(["wikiquery", "raw", f"CMD=GETTERM EXT=1 TERM={term_of(cluster) + 1000}"])
    cluster.running()
    assert "STATEDIR does not know" in cluster.log()


def freeze_the_active_daemon(cluster):
    daemon = active(cluster)
    with cluster.frozen(daemon):
        wait_until_active(cluster, other_than(daemon))


def cut_the_link(cluster):
    with faults.link_cut(cluster):
        wait_until_active(cluster, "wikisched")
        time.sleep(2)


def kill_the_primarys_host(cluster):
    """Slurm reruns jobs under any scheduler in two cases, which this avoids. After SIGKILL,
    slurmctld forgets its last few seconds. And a node gives up reporting a job's end if the backup
    takes longer than 1.5 times SlurmctldTimeout to take over."""
    with faults.primary_host_down(cluster, signal.SIGTERM):
        cluster.run("scontrol takeover")
        wait_until_active(cluster, "standby")
        cluster.wait_for_control("backup")
        wait_for(lambda: cluster.succeeds("wikiquery status"), "the standby to find Slurm")


# In this order each fault hits the active daemon, and causes a takeover.
FAULTS = [kill_the_primarys_host, cut_the_link, freeze_the_active_daemon, freeze_the_active_daemon]


@pytest.mark.parametrize("job_count, fault_count", [
    pytest.param(45, 3, id="short"), pytest.param(2000, 50, id="long", marks=pytest.mark.long)])
def test_soak(make_cluster, job_count, fault_count):
    cluster = make_cluster(mixed.NODES, partitions=PARTITIONS, backup=True,
                           policy=f"{mixed.POLICY}\n{faults.ON_TWO_HOSTS}",
                           settings={"MinJobAge": 120, "SlurmctldTimeout": 14})
    cluster.start_daemon("standby")
    for name in ("began", "ended"):
        (cluster.out / name).touch()
        (cluster.out / name).chmod(0o666)
    soak = mixed.Soak(cluster)
    points = sorted(soak.dice.sample(range(mixed.QUEUE_DEPTH // 2, job_count), fault_count))
    for number in range(job_count):
        soak.wait_for_room(mixed.QUEUE_DEPTH)
        soak.submit()
        if number in points:
            wait_for_both(cluster)
            soak.look()
            time.sleep(soak.dice.random() / 10)
            FAULTS[points.index(number) % len(FAULTS)](cluster)
    soak.wait_for_room(0)

    soak.assert_each_ran_once()
    log = cluster.log()
    assert log.count("taking over from") >= fault_count
    assert not re.search("checker rejected|suspended from outside", log)
    wait_for_both(cluster)
    assert (cluster.stop("wikisched"), cluster.stop("standby")) == (0, 0)
    print(f"{job_count} jobs, {fault_count} faults, {log.count('taking over from')} takeovers,"
          f" {log.count(' resumed on ')} resumes, {log.count('was refused')} refusals")
