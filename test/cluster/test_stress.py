"""Large orders, lost files, reused job numbers, slow answers and wrong clocks."""
import contextlib
import json
import re
import signal
import sqlite3
import threading
import time

import pytest

from cluster import OTHER_USER, wait_for
from faults import faked_clock, usage_of
from preemption import reason
from proxy import PROXY_POLICY, proxied

POLICY = "RMPOLLINTERVAL 1\n"


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    with proxied(make_shared_cluster, {"n1": "CPUs=4"}, POLICY) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    yield shared
    shared.proxy.mend()
    shared.run("scancel --user=root")
    shared.cancel()
    shared.run("wikictl continue")


def tasks(array, indexes):
    return [f"{array}_{index}" for index in indexes]


def test_held_tasks_do_not_stop_the_rest_of_their_array(cluster):
    cluster.run("wikictl pause")
    array = cluster.submit("--array=1-40 -o /dev/null", "true")
    cluster.run(["wikictl", "hold", *tasks(array, range(1, 13))])
    cluster.run("wikictl continue")
    wait_for(lambda: set(cluster.queue()) == set(tasks(array, range(1, 13))), "the others to run")


@pytest.mark.parametrize("options", ["--array=1-40 -n4", "--array=1-40%1"])
def test_a_task_far_down_its_array_can_go_first(cluster, options):
    cluster.run("wikictl pause")
    array = cluster.submit(options)
    cluster.run(f"wikictl priority {array}_30 --top")
    cluster.run("wikictl continue")
    cluster.wait_for_state(f"{array}_30", "RUNNING")
    assert list(cluster.queue().values()).count("RUNNING") == 1


def test_a_task_far_down_its_array_can_be_run(cluster):
    array = cluster.submit("--array=1-40 -n3")
    cluster.wait_for_state(f"{array}_1", "RUNNING")
    refusal = cluster.attempt(f"wikictl run {array}_30")
    assert refusal.returncode == 1 and "cannot start now" in refusal.stderr


@pytest.mark.parametrize("count", [3000, pytest.param(40000, marks=pytest.mark.long)])
def test_thousands_of_jobs_are_held_with_one_command(cluster, count):
    cluster.run("wikictl pause")
    arrays = [cluster.submit("--array=1-500") for _ in range(count // 500)]
    began = time.monotonic()
    output = cluster.run(["wikictl", "hold",
                          *(task for array in arrays for task in tasks(array, range(1, 501)))])
    print(f"{count} holds took {time.monotonic() - began:.1f} s")
    assert output.count(": held") == count
    wait_for(lambda: cluster.run("squeue -h -r -o %r").count("JobHeldAdmin") == count,
             "Slurm to have every hold")
    cluster.run(["scancel", *arrays])


def test_starts_that_slurm_makes_long_after_their_time_out_are_ours(cluster):
    before, stuck, go = cluster.query("status")["counters"], [], threading.Event()

    def keep_back(exchange):
        stuck.append(exchange)
        go.wait()
        exchange.relay()

    cluster.write_policy(PROXY_POLICY + POLICY + "RMCFG[slurm] TIMEOUT=2")
    cluster.run("wikictl reload")
    cluster.run("wikictl pause")
    jobs = [cluster.submit() for _ in range(4)]
    cluster.proxy.spoil("STARTJOBS", keep_back)
    cluster.run("wikictl continue")
    try:
        wait_for(lambda: len(stuck) > 1, "the starts to be given up and sent again")
        cluster.run("wikictl pause")
        wait_for(lambda: not cluster.query("status")["actions_in_flight"], "all to time out")
        wait_for(lambda: cluster.query("status")["jobs"]["running"] == 0, "all to be given up")
    finally:
        go.set()
    for job in jobs:
        cluster.wait_for_log(f"job {job} started on")
    after = cluster.query("status")["counters"]
    assert (after["starts"], after["refusals"]) == (before["starts"] + 4, before["refusals"])
    assert "started by Slurm" not in cluster.log()
    cluster.write_policy(PROXY_POLICY + POLICY)
    cluster.run("wikictl reload")


@pytest.mark.parametrize("pattern", ["state.db", "state.db-wal", "*"])
def test_a_deleted_state_file_is_written_again(cluster, pattern):
    cluster.run("wikictl reserve before --nodes n1 --start +1:00:00 --duration 1h")
    for path in (cluster.dir / "scheduler").glob(pattern):
        path.unlink()
    cluster.run("wikictl reserve after --nodes n1 --start +3:00:00 --duration 1h")
    cluster.restart("wikisched")
    cluster.run("wikictl unreserve before")
    cluster.run("wikictl unreserve after")


def test_histories_and_exit_statuses_outlast_a_restart(cluster):
    killed, failed = cluster.submit(script="kill -KILL $$"), cluster.submit(script="exit 3")
    running = cluster.running()
    wait_for(lambda: len(cluster.query("jobs --finished")["jobs"]) and all(
        cluster.query(f"job {job}")["state"] == "finished" for job in (killed, failed)), "the ends")
    before = [cluster.query(f"job {job}") for job in (killed, failed, running)]
    assert [job.get("exit_status") for job in before] == [137, 3, None]
    assert "stands for signal 9" in cluster.run(f"wikiquery job {killed}")
    assert re.search(f"#{killed}:[^#]*EXITCODE=137",
                     cluster.run(["wikiquery", "raw", f"CMD=GETJOBS ARG=0:{killed}"]))
    cluster.restart("wikisched", signal.SIGTERM)
    for old in before:
        new = cluster.query(f"job {old['id']}")
        assert old["events"] and all(new[key] == old[key] for key in ("events", "task_map", "name"))


def test_a_very_long_job_name_leaves_every_table_readable(cluster):
    cluster.run(["scancel", cluster.running(f"-J {'x' * 1000}")])
    cluster.running(f"-n4 -J {'y' * 1000}")
    cluster.submit(f"-n4 -J {'z' * 1000}")
    wait_for(lambda: cluster.query("status")["jobs"]["queued"], "the last job to be seen")
    for command in ("wikiquery jobs", "wikiquery jobs --finished", "wikiquery node n1",
                    "wikiquery timeline", "wikiquery priority", "showq", "showq -r", "showq -i"):
        widest = max(map(len, cluster.run(command).splitlines()))
        assert widest < 240, f"{command}: {widest} columns"


@pytest.mark.parametrize("offset", ["+120", "-120"])
def test_a_client_whose_clock_is_two_minutes_off_is_answered(cluster, offset):
    """A login node has a munged of its own, which stamps and checks the time."""
    clock, socket = cluster.dir / "clock", cluster.dir / f"login{offset}.sock"
    clock.write_text(offset)
    munged = cluster.spawn([*faked_clock(clock), "munged", "--foreground", "--force",
                            f"--socket={socket}", f"--key-file={cluster.dir}/munge.key",
                            f"--pid-file={socket}.pid", f"--seed-file={socket}.seed"])
    config = cluster.dir / "login.conf"
    config.write_text((cluster.dir / "wikisched.conf").read_text() + f"MUNGESOCKET {socket}\n")
    wait_for(lambda: cluster.succeeds(f"munge --no-input --socket={socket}"), "munged to start")
    cluster.run([*faked_clock(clock), "wikiquery", "--config", config, "jobs"])
    munged.terminate()


def test_a_bridge_that_hangs_is_reported_and_replaced(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, policy="RMPOLLINTERVAL 1:00:00")
    hung = cluster.pid("wikibridge")
    with cluster.frozen("wikibridge"):
        status = wait_for(lambda: (done := cluster.attempt("wikiquery status")).returncode and done,
                          "the status to fail").stdout
        assert "scheduling" not in status and re.search("Bridge.*has not answered", status)
        cluster.running()
        assert cluster.pid("wikibridge") != hung
    assert re.search("Bridge.*was started again", cluster.run("wikiquery status"))


def test_after_a_clean_stop_it_starts_on_a_full_disk_with_its_state(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=2"}, scheduler=False)
    folder = cluster.dir / "scheduler"
    cluster.run(f"mount -t tmpfs -o size=1m tmpfs {folder}")
    cluster.start_daemon("wikisched")
    cluster.run("wikictl reserve maint --nodes n1 --duration 1h")
    cluster.stop("wikisched")
    assert not cluster.succeeds(f"dd if=/dev/zero of={folder}/ballast bs=4k")
    cluster.start_daemon("wikisched")
    assert cluster.nodes_of(cluster.running()) == ["n2"]
    assert "disk is full" in cluster.attempt("wikictl pause").stderr

    cluster.run(f"rm {folder}/ballast")
    cluster.run("wikictl pause")
    cluster.restart("wikisched")
    assert cluster.query("status")["paused"] and "maint" in cluster.run("wikiquery reservations")


def test_a_new_job_with_an_old_number_inherits_nothing_and_a_requeued_job_keeps_all(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, settings={"MinJobAge": 2})
    requeued = cluster.running()
    cluster.run(f"wikictl hold {requeued}")
    cluster.stop("wikisched")
    time.sleep(1.1)  # submit times are whole seconds
    cluster.run(f"scontrol requeue {requeued}")
    cluster.wait_for_state(requeued, "PENDING")
    cluster.start_daemon("wikisched")
    assert reason(cluster, requeued)["code"] == "admin_hold"

    cluster.stop("wikisched")
    cluster.stop("slurmctld")
    time.sleep(1.1)
    for path in (cluster.dir / "state").glob("job_state*"):
        path.unlink()
    cluster.start_daemon("slurmctld")
    cluster.wait_for_idle_nodes()
    # Without its mirror in Slurm, the hold would count as released by scontrol.
    with contextlib.closing(sqlite3.connect(cluster.dir / "scheduler/state.db")) as state, state:
        state.execute("UPDATE jobs SET mirrored_hold = 0")
    assert cluster.submit() == requeued
    cluster.start_daemon("wikisched")
    cluster.wait_for_state(requeued, "RUNNING")
    assert "held" not in json.dumps(cluster.query(f"job {requeued}")["events"])


def test_usage_of_jobs_that_slurm_has_forgotten_comes_from_its_accounting(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4"}, policy="FSPOLICY DEDICATEDPS",
                           settings={"MinJobAge": 2},
                           accounting=["add account lab", f"add user {OTHER_USER} account=lab"])
    job = cluster.running("-n4", user=OTHER_USER)
    cluster.stop("wikisched")
    time.sleep(6)
    cluster.cancel(job)
    # slurmctld purges jobs once a minute, and at its start.
    time.sleep(3)
    cluster.restart_slurmctld_with()
    wait_for(lambda: not cluster.succeeds(f"scontrol show job {job}"), "Slurm to forget it", 150)
    cluster.start_daemon("wikisched")
    cluster.wait_for_log("charged 1 job from Slurm's accounting")
    seconds = int(cluster.run(f"sacct -a -X -n -j {job} -o ElapsedRaw"))
    assert usage_of(cluster, OTHER_USER) == pytest.approx(4 * seconds, abs=4)
