"""wikisim as a command, and beside a real cluster: its saved passes and its history."""
import json
import subprocess
from pathlib import Path

import pytest

from cluster import OTHER_USER, THIRD_USER

TOP = Path(__file__).resolve().parents[2]
EASY, RECOMMENDED = TOP / "conf/easy.conf", TOP / "conf/recommended.conf"
SEEDS = TOP / "test/fuzz/seeds"
TRACE = SEEDS / "trace/small.swf"


@pytest.fixture
def wikisim(prefix):
    program = Path(prefix) / "bin/wikisim"
    return lambda *words, **keywords: subprocess.run(
        [program, *words], capture_output=True, text=True, **keywords)


def test_policies_are_compared_side_by_side_and_repeatably(wikisim, tmp_path):
    (tmp_path / "none.conf").write_text("BACKFILLPOLICY NONE\n")
    words = ["--config", EASY, "--config", tmp_path / "none.conf", TRACE]
    first = wikisim(*words, "--csv", tmp_path / "jobs.csv", "--svg", tmp_path / "use.svg")
    assert (first.returncode, first.stderr) == (0, "")
    assert first.stdout == wikisim(*words).stdout
    assert len((tmp_path / "jobs.csv").read_text().splitlines()) == 1 + 2 * 5
    assert (tmp_path / "use.svg").read_text().count("<polyline") == 4
    easy, none = json.loads(wikisim(*words, "--json").stdout)["results"]
    assert easy["jobs"] == 5 and easy["mean_wait_seconds"] < none["mean_wait_seconds"]
    piped = wikisim("--config", EASY, "--procs", "16", "--json", "-", input=TRACE.read_text())
    assert json.loads(piped.stdout) == easy


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "give one trace"),
    (["--procs", "0", TRACE], 2, "--procs takes a number"),
    (["--json", "--csv", "-", TRACE], 2, "only one of"),
    (["--replay", TRACE, TRACE], 2, "--replay goes only with"),
    (["--config", "/no/such.conf", TRACE], 1, "/no/such.conf"),
    (["--config", EASY, EASY], 1, "no job to simulate"),
    (["--config", EASY, SEEDS / "trace/history.txt"], 1, "give --procs or --slurm-conf"),
    (["--config", EASY, "--csv", "/dev/full", TRACE], 1, "No space left"),
    (["--replay", TRACE], 1, "record 1: this is not JSON"),
])
def test_a_mistake_is_named(wikisim, words, status, message):
    done = wikisim(*words)
    assert done.returncode == status and message in done.stderr


def test_an_input_is_not_overwritten(wikisim, tmp_path):
    trace = tmp_path / "trace.swf"
    trace.write_text(TRACE.read_text())
    assert wikisim("--config", EASY, "--csv", trace, trace).returncode == 1
    assert trace.read_text() == TRACE.read_text()


def test_a_live_pass_replays_to_the_same_plan_and_reasons(make_cluster):
    policy = (f"RMPOLLINTERVAL 1\nRESERVATIONDEPTH 2\nUSERCFG[{OTHER_USER}] MAXJOB=1\n"
              "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nUSERCFG[DEFAULT] FSTARGET=50\n")
    c = make_cluster({"n1": "CPUs=2", "n2": "CPUs=4"}, policy=policy)
    c.running("-n3 -w n2")
    c.running("-n1 -w n1", user=OTHER_USER)
    c.run("wikictl reserve maint --nodes n1 --start +1:00:00 --duration 1:00:00")
    wide = c.submit("-n6")
    waiting = [wide, c.submit("-N2 -n4 -t 120"), c.submit("-n1 -t 30"), c.submit("--hold"),
               c.submit("-n1", user=OTHER_USER), c.submit(f"--dependency=afterok:{wide}")]
    c.wait_for_passes()
    c.run("wikiquery snapshot pass.json")

    replayed = json.loads(c.run("wikisim --json --replay pass.json"))
    assert replayed["identical"]
    assert "identical to the saved" in c.run("wikisim --replay pass.json")
    jobs = {job["id"]: job for job in replayed["jobs"]}
    assert set(jobs) == set(waiting)
    assert len({job["reason"]["code"] for job in jobs.values()}) >= 4
    for number, job in jobs.items():
        live = c.query(f"job {number}")
        assert job["reason"]["code"] == live["reason"]["code"]
        if job["decision"] == "promise":
            assert (job["time"], job["task_map"]) == (live["start"]["time"], live["task_map"])
    assert jobs[wide]["decision"] == "promise"

    (c.out / "other.conf").write_text("RESERVATIONPOLICY NEVER\n")
    changes = json.loads(c.run("wikisim --json --replay pass.json --config other.conf"))["jobs"]
    changed = {job["id"]: (job["saved"]["decision"], job["decision"]) for job in changes}
    assert changed[wide] == ("promise", "wait")
    assert "start" in {now for _, now in changed.values()}
    assert waiting[3] not in changed


def test_the_daemon_orders_by_predictions_that_survive_a_restart(make_cluster):
    c = make_cluster({"n1": "CPUs=2"}, policy=RECOMMENDED.read_text() + "RMPOLLINTERVAL 1\n")
    quick = c.submit(script="sleep 2", user=OTHER_USER)
    c.wait_for_state(quick, "COMPLETED")
    c.wait_for_passes()
    c.stop("wikisched")
    # Slurm forgets its jobs, so that only the state file can know of that one.
    c.stop("slurmctld")
    c.start_daemon("slurmctld", "-c")
    c.wait_for_bridge()
    assert c.run("squeue -h -t all") == ""
    c.start_daemon("wikisched")

    blocker = c.running("-n2", user=THIRD_USER)
    earlier, later = c.submit("-n2"), c.submit("-n2", user=OTHER_USER)
    c.wait_for_passes()
    c.cancel(blocker)
    c.wait_for_state(later, "RUNNING")
    assert c.state(earlier) == "PENDING"
