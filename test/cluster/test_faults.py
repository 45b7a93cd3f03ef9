"""Slurm, MUNGE, the disk and the clock go wrong, and the daemon comes through with no admin."""
import json
import re
import time

import pytest

from cluster import OTHER_USER, wait_for
from faults import faked_clock, usage_of
from preemption import PARTITIONS, preempting_policy, reason, settle
from proxy import PROXY_POLICY, proxied

POLICY = preempting_policy("SUSPEND") + "NODEALLOCATIONPOLICY FIRSTAVAILABLE\nRMPOLLINTERVAL 1\n"
NODES = {"n1": "CPUs=4", "n2": "CPUs=4"}


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    # Under ReturnToService=2, a late reply from a killed node would put it back into service.
    with proxied(make_shared_cluster, NODES, POLICY, partitions=PARTITIONS,
                 settings={"ReturnToService": 1}) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    yield shared
    shared.proxy.mend()
    shared.cancel()
    add_policy(shared, "")
    wait_until_well(shared)


def add_policy(cluster, lines):
    cluster.write_policy(PROXY_POLICY + POLICY + lines)
    cluster.run("wikictl reload")


def wait_until_well(cluster):
    wait_for(lambda: cluster.succeeds("wikiquery status"), "polls to succeed")


def wait_for_failed_polls(cluster, count):
    def failed_polls():
        status = json.loads(cluster.attempt("wikiquery status --json").stdout)
        return status["counters"]["failed_polls"]
    wanted = failed_polls() + count
    wait_for(lambda: failed_polls() >= wanted, f"{count} polls to fail")


def log_file(cluster):
    return (cluster.dir / "wikisched.log").read_text()


def garble(exchange):
    reply = exchange.ask_slurm()
    exchange.send(reply[:-3] + b"?" + reply[-2:])


BAD_REPLIES = {
    "no reply": lambda exchange: None,
    "cut off": lambda exchange: exchange.send(exchange.ask_slurm()[:-5]),
    "altered": garble,
    "not a frame": lambda exchange: exchange.send(b"HTTP/1.0 400 Bad Request\r\n\r\n"),
    "unsigned and empty": lambda exchange: exchange.send(b"00000027\nTS=1 AUTH=x DT=SC=0 ARG=0#\0"),
    "signed nonsense": lambda exchange: exchange.answer("SC=0 EXT=1 ARG=7#job="),
    "refused": lambda exchange: exchange.answer("SC=-140 RESPONSE=starting up"),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_a_bad_reply_is_logged_once_and_never_taken_for_an_empty_cluster(cluster, fault):
    held = cluster.submit("-H")
    cluster.run(f"wikictl hold {held}")
    cluster.run(f"scontrol release {held}")
    wait_for(lambda: "wikisched" in cluster.field(held, "%r"), "wikisched's hold to take its place")
    settle(cluster)
    logged = len(log_file(cluster))

    cluster.proxy.rule = BAD_REPLIES[fault]
    waiting = cluster.submit()
    wait_for_failed_polls(cluster, 3)
    assert not cluster.succeeds("wikiquery status")
    answer = cluster.query(f"job {held}")
    assert answer["stale"] and answer["state"] == "pending"

    cluster.proxy.mend()
    cluster.wait_for_state(waiting, "RUNNING")
    assert cluster.state(held) == "PENDING"
    assert log_file(cluster)[logged:].count("cannot poll Slurm") == 1
    assert "Slurm answers again" in log_file(cluster)[logged:]


@pytest.mark.parametrize("daemon", ["slurmctld", "wikibridge"])
def test_clients_are_answered_while_slurm_hangs(cluster, daemon):
    add_policy(cluster, "RMCFG[slurm] TIMEOUT=2")
    first, second = cluster.running("-N2 -n8"), cluster.submit("-n8")
    settle(cluster)
    with cluster.frozen(daemon):
        wait_for(lambda: not cluster.succeeds("wikiquery status"), "a poll to time out")
        assert cluster.query(f"job {first}")["stale"]
        cluster.run(f"wikictl priority --add=5 {second}")
    cluster.cancel(first)
    cluster.wait_for_state(second, "RUNNING")


def test_scheduling_goes_on_after_a_restart_and_a_reconfiguration(cluster):
    victim = cluster.running("-N2 -n8")
    urgent = cluster.running("-p urgent -N2 -n8")
    cluster.restart_slurmctld_with()
    cluster.run("scontrol reconfigure")
    cluster.cancel(urgent)
    cluster.wait_for_state(victim, "RUNNING")


def test_scheduling_goes_on_after_munged_was_down(cluster):
    first, second = cluster.running("-N2 -n8"), cluster.submit("-n8")
    cluster.stop("munged")
    cluster.wait_for_log("(?i)cannot poll Slurm.*munge")
    cluster.start_daemon("munged")
    cluster.cancel(first)
    cluster.wait_for_state(second, "RUNNING")


def test_a_job_whose_node_dies_runs_again_elsewhere(cluster):
    job = cluster.running("-n2")
    assert cluster.nodes_of(job) == ["n1"]
    cluster.kill("n1")
    cluster.run("scontrol update NodeName=n1 State=DOWN Reason=broken")
    cluster.wait_for_log(f"job {job} is back in the queue")
    cluster.run(f"scontrol update JobId={job} StartTime=now")
    cluster.wait_for_state(job, "RUNNING")
    assert cluster.nodes_of(job) == ["n2"]
    assert f"job {job} was started by Slurm" not in cluster.log()
    cluster.start_daemon("n1")
    cluster.run("scontrol update NodeName=n1 State=RESUME")
    wait_for(lambda: cluster.run("sinfo -h -p batch -n n1 -o %t") == "idle", "n1 to come back")


def test_a_refused_suspend_harms_nobody(cluster):
    victim = cluster.running("-N2 -n8")
    cluster.proxy.spoil("SUSPENDJOB",
                        lambda exchange: exchange.answer("SC=-700 KIND=job RESPONSE=not today"))
    urgent = cluster.submit("-p urgent -n2")
    wait_for(lambda: reason(cluster, urgent)["code"] == "suspend_failed", "the reason")
    assert f"could not suspend job {victim}: not today" in reason(cluster, urgent)["text"]
    assert (cluster.state(victim), cluster.state(urgent)) == ("RUNNING", "PENDING")


def test_victims_resume_when_the_start_is_refused(cluster):
    victim = cluster.running("-N2 -n8")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: exchange.refuse_starts("job", "no way"))
    urgent = cluster.submit("-p urgent -n2")
    cluster.wait_for_log(f"job {victim} resumed")
    wait_for(lambda: reason(cluster, urgent)["code"] == "slurm_no_room", "Slurm's own answer")
    cluster.wait_for_state(victim, "RUNNING")
    assert cluster.state(urgent) == "PENDING"


def test_a_refused_resume_is_tried_again(cluster):
    victim = cluster.running("-N2 -n8")
    cluster.proxy.spoil("RESUMEJOB",
                        lambda exchange: exchange.answer("SC=-700 KIND=passing RESPONSE=busy"))
    rival = cluster.submit("-p plain -n1 -t 60")
    cluster.cancel(cluster.running("-p urgent -N2 -n8"))
    cluster.wait_for_log(f"cannot resume job {victim}: busy")
    cluster.proxy.mend()
    cluster.wait_for_state(victim, "RUNNING")
    assert cluster.state(rival) == "PENDING"


def test_a_job_that_slurm_keeps_refusing_is_not_held_and_holds_nothing_back(cluster):
    add_policy(cluster, "DEFERTIME 1:00:00\nDEFERCOUNT 1")
    job = cluster.submit("--hold -N2 -n8")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: exchange.refuse_starts("job", "bad account")
                        if job in exchange.starts else exchange.relay())
    cluster.run(f"scontrol release {job}")
    wait_for(lambda: "bad account" in reason(cluster, job)["text"], "Slurm's words")
    cluster.cancel(cluster.running("-N2 -n8 -t 60"))
    cluster.proxy.mend()
    cluster.wait_for_state(job, "RUNNING")
    assert not re.search(f"job {job} .*(is deferred|is held)", cluster.log())


def test_jobs_start_soon_after_a_spell_of_passing_refusals(cluster):
    add_policy(cluster, "DEFERTIME 1:00:00\nDEFERCOUNT 1")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: exchange.refuse_starts("passing", "busy"))
    jobs = [cluster.submit() for _ in range(4)]
    for job in jobs:
        cluster.wait_for_log(f"job {job} was refused.*busy; wikisched will try again in 00:00:02")
    assert set(cluster.queue().values()) == {"PENDING"}
    cluster.proxy.mend()
    for job in jobs:
        cluster.wait_for_state(job, "RUNNING")


def test_jobs_go_round_a_node_that_refuses_them(cluster):
    cluster.proxy.spoil("STARTJOBS", lambda exchange: exchange.refuse_starts("node", "no slurmd")
                        if "SHARE=n1" in exchange.body else exchange.relay())
    assert [cluster.nodes_of(cluster.running()) for _ in range(4)] == [["n2"]] * 4
    assert "Slurm keeps refusing starts on n1" in cluster.log()
    cluster.proxy.mend()
    assert cluster.nodes_of(cluster.running()) == ["n1"]


def test_a_start_whose_answer_is_lost_is_not_sent_twice(cluster):
    sent = cluster.proxy.count("STARTJOBS")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: exchange.ask_slurm())
    job = cluster.running()
    cluster.wait_for_log(f"job {job} started on")
    assert cluster.proxy.count("STARTJOBS") == sent + 1


def test_the_backup_controller_is_tried(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"},
                           policy="RMCFG[slurm] HOST=127.0.0.2 BACKUPHOST=127.0.0.1")
    cluster.running()


def test_on_a_full_disk_jobs_start_but_nothing_unsaved_is_acknowledged(make_cluster):
    cluster = make_cluster(NODES, policy=POLICY, partitions=PARTITIONS, scheduler=False)
    folder = cluster.dir / "scheduler"
    cluster.run(f"mount -t tmpfs -o size=1m tmpfs {folder}")
    cluster.start_daemon("wikisched")
    assert "No space" in cluster.attempt(f"dd if=/dev/zero of={folder}/ballast bs=4k",
                                         env={"LC_ALL": "C"}).stderr

    victim = cluster.running("-N2 -n8")
    waiting, urgent = cluster.submit("-n8"), cluster.submit("-p urgent -n2")
    refusal = cluster.attempt(f"wikictl hold {waiting}")
    assert refusal.returncode == 1 and "disk is full" in refusal.stderr
    assert reason(cluster, waiting)["code"] != "admin_hold"
    wait_for(lambda: "journal" in reason(cluster, urgent)["text"], "the preemption to be put off")
    assert cluster.state(victim) == "RUNNING"
    cluster.wait_for_log("error: cannot write")

    cluster.run(f"rm {folder}/ballast")
    cluster.wait_for_state(urgent, "RUNNING")
    cluster.wait_for_log("can be written again")
    assert cluster.log().count("error: cannot write") == 1


def test_a_damaged_state_file_is_refused_and_kept(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"})
    cluster.stop("wikisched")
    state = cluster.dir / "scheduler" / "state.db"
    damaged = state.read_bytes()[:4096] + b"\xff" * 8192
    state.write_bytes(damaged)

    refusal = cluster.attempt("wikisched --foreground")
    assert refusal.returncode == 1
    assert re.search(f"{state} is damaged.*move it away", refusal.stderr)
    assert state.read_bytes() == damaged

    state.rename(state.with_suffix(".damaged"))
    cluster.start_daemon("wikisched")
    cluster.running()


def test_a_lost_state_file_releases_no_job_and_strands_no_victim(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1", "n2": "CPUs=1"}, partitions=PARTITIONS,
                           policy=preempting_policy("SUSPEND"))
    victim, stopped = cluster.running("-w n1"), cluster.running("-p plain -w n2")
    urgent = cluster.running("-p urgent -w n1")
    own, barred, array = (cluster.submit(f"-w n1 {more}", user=OTHER_USER)
                          for more in ("", "", "--array=1-3"))
    cluster.run(f"wikictl hold {own}", user=OTHER_USER)
    cluster.run(f"wikictl hold {barred} {array}")
    cluster.run(f"scontrol suspend {stopped}")
    wait_for(lambda: cluster.run("squeue -h -o %r").count("held in wikisched") == 3, "the holds")
    cluster.stop("wikisched")
    for path in (cluster.dir / "scheduler").glob("state.db*"):
        path.unlink()
    cluster.start_daemon("wikisched")
    cluster.wait_for_log(r"holds \(3\) and the suspended victims \(1\)")
    cluster.restart("wikisched")

    cluster.cancel(urgent)
    cluster.wait_for_state(victim, "RUNNING")
    assert cluster.state(stopped) == "SUSPENDED"
    assert [reason(cluster, job)["code"] for job in (own, barred, f"{array}_2")] == [
        "user_hold", "admin_hold", "admin_hold"]
    assert not cluster.succeeds(f"wikictl release {barred}", user=OTHER_USER)
    cluster.run(f"wikictl release {own}", user=OTHER_USER)
    cluster.cancel(victim)
    cluster.wait_for_state(own, "RUNNING")


def test_a_jump_of_the_clock_harms_no_job_no_usage_and_no_reservation(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4"}, scheduler=False,
                           policy="JOBMAXOVERRUN 0\nRMPOLLINTERVAL 1\nFSPOLICY DEDICATEDPS")
    offset = cluster.dir / "clock"
    offset.write_text("+0")
    began = time.monotonic()
    cluster.start_daemon("wikisched", wrapper=faked_clock(offset))
    cluster.run("wikictl reserve maint --nodes ALL --start +24:00:00 --duration 1h")
    first, too_long = cluster.running("-t 5"), cluster.submit("-t 2-0")
    for jump, direction in (("+30d", "forward"), ("-2d", "back")):
        offset.with_suffix(".new").write_text(jump)
        offset.with_suffix(".new").rename(offset)
        cluster.wait_for_log(f"the clock has jumped {direction}")
        cluster.running()
    assert (cluster.state(first), cluster.state(too_long)) == ("RUNNING", "PENDING")
    assert "maint" in cluster.run("wikiquery reservations")
    usage = wait_for(lambda: usage_of(cluster, "root"), "the jobs to be charged")
    assert usage <= 3 * (time.monotonic() - began)


@pytest.mark.long
def test_a_job_that_slurm_lets_overrun_is_cancelled(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, policy="JOBMAXOVERRUN 2",
                           settings={"OverTimeLimit": "UNLIMITED"})
    job = cluster.running("-t 1")
    began = time.monotonic()
    wait_for(lambda: cluster.state(job) != "RUNNING", "the job to be cancelled", 120)
    assert time.monotonic() - began > 60
    cluster.wait_for_log(f"job {job} is being cancelled.*JOBMAXOVERRUN")
