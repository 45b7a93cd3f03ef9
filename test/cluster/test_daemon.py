"""The daemon as a service: its log, its state, reloading, and how often it polls and plans."""
import contextlib
import os
import re
import signal
import socket
import sqlite3
import time

import pytest

from cluster import EVENT_PORT, OTHER_USER, wait_for
from preemption import reason, settle

STAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d "


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=2", "n2": "CPUs=4"})


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    if "wikisched" not in shared.daemons:
        shared.start_daemon("wikisched")
    shared.write_policy("")
    shared.run("wikictl reload")


def test_a_start_is_one_line_of_the_log(cluster):
    job = cluster.running("-N2 -n6 -t 90", user=OTHER_USER)
    cluster.wait_for_log(
        f"(?m)^{STAMP}job {job} started on n1\\*2,n2\\*4 in batch: user {OTHER_USER}, -N2 -n6 .*"
        r"-t 1:30:00, waited \d\d:\d\d:\d\d$")
    settle(cluster)
    assert cluster.log().count(f"job {job} ") == 1


def test_polls_that_show_nothing_new_are_silent_and_not_planned(cluster):
    cluster.running("-n6")
    waiting = cluster.submit()
    wait_for(lambda: cluster.field(waiting, "%r").startswith("Resources: "), "its note")
    settle(cluster)
    log, before = cluster.log(), cluster.query("status")

    began = time.monotonic()
    events = 0
    while time.monotonic() < began + 2:
        with cluster.sandbox.connect(EVENT_PORT) as port:
            port.sendall(b"1234\0")
        events += 1
        time.sleep(0.002)
    after = cluster.query("status")
    seconds = time.monotonic() - began

    passes = after["passes"] - before["passes"]
    assert 2 <= passes <= 15 + 8 * seconds, f"for {events} events"
    assert after["counters"]["plans"] - before["counters"]["plans"] <= 2 + seconds
    assert cluster.log() == log


def test_what_was_acknowledged_survives_a_kill(cluster):
    blocker = cluster.running("-n6")
    held, boosted, plain = (cluster.submit("-n2") for _ in range(3))
    array = cluster.submit("--array=1-500")
    cluster.run(f"wikictl hold {held} {array}")
    cluster.run(f"wikictl priority --add=-5 {plain}")
    cluster.run(f"wikictl priority --add=5000 {boosted}")
    cluster.run("wikictl reserve maint --nodes n2 --start +0:01:00 --duration 2:00:00")
    cluster.run("wikictl pause")
    cluster.restart("wikisched")

    assert cluster.query("status")["paused"]
    cluster.cancel(blocker)
    cluster.run("wikictl continue")
    cluster.wait_for_state(boosted, "RUNNING")
    settle(cluster)
    assert [job for job, state in cluster.queue().items() if state != "PENDING"] == [boosted]
    assert [reason(cluster, job)["code"] for job in (held, f"{array}_1", plain)] == [
        "admin_hold", "admin_hold", "reservation"]

    cluster.run("wikictl unreserve maint")
    cluster.run(f"wikictl release {array}")
    cluster.wait_for_state(f"{array}_1", "RUNNING")
    cluster.run(f"scancel {array}")


def saved_usage(cluster, user):
    uri = f"file:{cluster.dir}/scheduler/state.db?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as state:
        return state.execute("SELECT total(amount) FROM usage WHERE kind = 'user' AND name = ?",
                             [user]).fetchone()[0]


def test_usage_is_charged_while_a_job_runs_and_kept_across_a_kill(cluster):
    cluster.write_policy("FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1000\nUSERCFG[DEFAULT] FSTARGET=50\n"
                         "RMPOLLINTERVAL 1\nCHECKPOINTINTERVAL 1")
    cluster.run("wikictl reload")
    spender = cluster.running("-n6")
    wait_for(lambda: saved_usage(cluster, "root") > saved_usage(cluster, OTHER_USER),
             "root's usage to be on disk")
    earlier, later = cluster.submit("-n6"), cluster.submit("-n6", user=OTHER_USER)
    cluster.kill("wikisched")
    cluster.cancel(spender)
    cluster.start_daemon("wikisched")
    cluster.wait_for_state(later, "RUNNING")
    assert cluster.state(earlier) == "PENDING"


def test_a_second_daemon_refuses_the_same_state(cluster):
    second = cluster.attempt("wikisched --foreground")
    assert second.returncode == 1 and "already running on STATEDIR" in second.stderr
    assert cluster.succeeds("wikiquery status")


def test_sighup_reloads_and_a_bad_file_changes_nothing(cluster):
    cluster.write_policy("USERCFG[DEFAULT] MAXJOB=1\nBACKFILLPOLICI NONE")
    cluster.send_signal("wikisched", signal.SIGHUP)
    cluster.wait_for_log(r"wikisched.conf:\d+: warning: .*BACKFILLPOLICY(.|\n)*reloaded")
    cluster.write_policy("RMPOLLINTERVAL soon")
    cluster.send_signal("wikisched", signal.SIGHUP)
    cluster.wait_for_log("the old settings stay in force")
    cluster.write_policy("")

    cluster.running()
    assert reason(cluster, cluster.submit())["code"] == "limit"


def test_check_fails_only_on_an_error(cluster):
    cluster.write_policy("BACKFILLPOLICI NONE")
    assert re.search(r"wikisched.conf:\d+: warning: ", cluster.run("wikisched --check"))
    cluster.write_policy("RMPOLLINTERVAL soon")
    for mode in ("--check", "--foreground"):
        done = cluster.attempt(f"wikisched {mode}")
        assert done.returncode == 1
        assert re.search(r"wikisched.conf:\d+: error: ", done.stdout + done.stderr)
    assert cluster.attempt("wikisched --chekc").returncode == 2


def test_sigusr1_reopens_the_log(cluster):
    log = cluster.dir / "wikisched.log"
    log.rename(cluster.dir / "rotated.log")
    cluster.send_signal("wikisched", signal.SIGUSR1)
    wait_for(log.exists, "a new log")
    cluster.wait_for_log(f"job {cluster.running()} started")


def test_systemd_hears_of_readiness_reloads_and_the_stop(cluster):
    assert cluster.stop("wikisched") == 0
    path = cluster.dir / "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(path))
        manager.settimeout(60)

        def next_message():
            while (message := manager.recv(200)).startswith(b"STATUS="):
                pass
            return message

        cluster.start_daemon("wikisched", wrapper=["env", f"NOTIFY_SOCKET={path}"])
        assert next_message() == b"READY=1"
        cluster.send_signal("wikisched", signal.SIGHUP)
        assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", next_message())
        assert next_message() == b"READY=1"
        assert cluster.stop("wikisched") == 0
        assert next_message() == b"STOPPING=1"


def test_without_foreground_it_returns_once_it_serves(cluster):
    cluster.stop("wikisched")
    cluster.run("wikisched")
    cluster.running()
    cluster.run("schedctl -k")
    wait_for(lambda: not cluster.sandbox.pids("wikisched"), "the daemon to end")


def test_root_hands_over_to_the_configured_user(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, wiki_conf=f"AuthUsers={OTHER_USER}",
                           scheduler=False)
    cluster.write_policy(f"SERVERUSER {OTHER_USER}\nSTATEDIR {cluster.out}/state\n"
                         f"LOGFILE {cluster.out}/wikisched.log")
    daemon = cluster.start_daemon("wikisched")
    with open(f"/proc/{daemon.pid}/status") as status:
        uids = next(line for line in status if line.startswith("Uid:")).split()[1:]
    assert set(uids) == {str(os.stat(cluster.out / "state").st_uid)} != {"0"}
    cluster.running()


def expected_start(cluster, job):
    """What `squeue --start` shows: the Unix time, and the nodes."""
    return tuple(cluster.run(f"squeue -h --start -j {job} -o '%S %Y'",
                             env={"SLURM_TIME_FORMAT": "%s"}).split())


def test_squeue_shows_the_reason_and_the_planned_start(cluster):
    def wait_for_note(job, word, nodes):
        def is_shown():
            if not cluster.field(job, "%r").startswith(f"{word}: not enough resources"):
                return False
            likely = cluster.query(f"job {job}")["likely_start_time"]
            shown, shown_nodes = expected_start(cluster, job)
            # A time is sent again only when it has moved by a hundredth of the wait.
            return (shown_nodes == nodes
                    and abs(int(shown) - likely) <= 1 + max(likely - time.time(), 0) / 100)
        wait_for(is_shown, f"the note of job {job}")

    running = cluster.running("-n6")
    first, second = cluster.submit("-w n2 -n4"), cluster.submit("-n6", user=OTHER_USER)
    dependent = cluster.submit(f"-d afterok:{running}")
    wait_for_note(first, "Resources", "n2")
    wait_for_note(second, "Priority", "n[1-2]")
    assert cluster.field(dependent, "%r") == "Dependency"

    cluster.run(f"scontrol update JobId={running} TimeLimit=60")
    cluster.cancel(first)
    wait_for_note(second, "Resources", "n[1-2]")
    cluster.restart_slurmctld_with()
    wait_for_note(second, "Resources", "n[1-2]")


def test_shadow_mode_logs_each_start_once_and_changes_nothing(cluster):
    cluster.write_policy("SERVERMODE TEST")
    cluster.run("wikictl reload")
    job = cluster.submit("-n6")
    cluster.wait_for_log(f"job {job} would start on n1\\*2,n2\\*4")
    assert "SERVERMODE is TEST" in cluster.attempt(f"wikictl cancel {job}").stderr
    settle(cluster)
    assert cluster.state(job) == "PENDING"
    assert cluster.log().count(f"job {job} would start") == 1
