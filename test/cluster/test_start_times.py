"""Every command gives a waiting job the same start times, and the daemon scores its bounds."""
import signal
import time
from datetime import datetime
from pathlib import Path

from cluster import OTHER_USER, wait_for

RECOMMENDED = Path(__file__).resolve().parents[2] / "conf/recommended.conf"
HOUR = 3600
KEYS = ("likely_start_time", "start_by_time", "promised_start_time")


def told(cluster, job):
    def answer():
        found = cluster.succeeds(f"wikiquery job {job}") and cluster.query(f"job {job}")
        return found if found and found.get("likely_start_time") else None
    return wait_for(answer, f"a start time for job {job}")


def squeue_start(cluster, job):
    shown = cluster.show(job)["StartTime"]
    return shown != "Unknown" and datetime.fromisoformat(shown).timestamp()


def test_every_waiting_job_has_times_that_all_commands_agree_on(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4", "n2": "CPUs=4"},
                           policy=f"RESERVATIONDEPTH 1\nUSERCFG[{OTHER_USER}] MAXJOB=1")
    running = cluster.running("-n8 -t 60", user=OTHER_USER)
    end = wait_for(lambda: cluster.query(f"job {running}")["end_time"], "the job's end time")
    first = cluster.submit("-n8 -t 120")
    second = cluster.submit("-n8 -t 60")
    limited = cluster.submit("-n8 -t 60", user=OTHER_USER)
    told(cluster, limited)

    tried = cluster.query("try -n8 -t 60")
    cells = {(cell["cpus"], cell["time_limit_seconds"]): cell
             for cell in cluster.query("free --table")["table"]}
    last = cluster.submit("-n8 -t 60")
    child = cluster.submit(f"-n1 -t 10 --dependency=afterany:{last}")
    held = cluster.submit("--hold")
    hours = {first: 0, second: 2, limited: 3, last: 4, child: 5}
    for job, after in hours.items():
        answer = told(cluster, job)
        row, = (row for row in cluster.query("jobs")["jobs"] if row["id"] == job)
        assert abs(answer["likely_start_time"] - (end + after * HOUR)) <= 2
        assert answer["start_by_time"] >= answer["likely_start_time"]
        assert (answer["promised_start_time"] is not None) == (job == first)
        # A bound is a multiple of the wait that is left, so it moves a little with the clock.
        assert all(abs((row[key] or 0) - (answer[key] or 0)) <= 120 for key in KEYS)
        likely = answer["likely_start_time"]
        wait_for(lambda job=job, likely=likely: abs(squeue_start(cluster, job) - likely) <= 300,
                 f"squeue's start time of job {job}")
    assert cluster.query(f"job {held}")["likely_start_time"] is None
    assert abs(tried["likely_start_time"] - told(cluster, last)["likely_start_time"]) <= 2
    assert abs(time.time() + cells[8, HOUR]["likely_wait_seconds"]
               - tried["likely_start_time"]) <= 300
    assert "6h (" in cluster.run("wikiquery free --table")


def test_bounds_are_scored_and_outlive_a_restart(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"})
    running = cluster.running("-t 60")
    waiting = cluster.submit("-t 60")
    told(cluster, waiting)
    assert cluster.query("status")["estimates"] == {"scored": 0, "held": 0, "hit_rate": None}
    cluster.restart("wikisched", signal.SIGTERM)
    cluster.cancel(running)
    cluster.wait_for_state(waiting, "RUNNING")

    def is_scored():
        return cluster.query("status")["estimates"] == {"scored": 1, "held": 1, "hit_rate": 1}
    wait_for(is_scored, "the bound to be scored")
    cluster.restart("wikisched", signal.SIGTERM)
    wait_for(is_scored, "the score to be read from the state file")
    assert "100.0% of recent jobs started by their 95% bound" in cluster.run("wikiquery status")


def test_jobs_behind_one_of_slurms_limits_take_turns(make_cluster):
    cluster = make_cluster({"n1": "CPUs=8"}, accounting=[
        "add account lab GrpTRES=cpu=2", f"add user {OTHER_USER} Account=lab"])
    running = cluster.running("-n2 -t 60", user=OTHER_USER)
    end = wait_for(lambda: cluster.query(f"job {running}")["end_time"], "the job's end time")
    second = cluster.submit("-n2 -t 120", user=OTHER_USER)
    third = cluster.submit("-n1 -t 60", user=OTHER_USER)
    assert told(cluster, third)["reason"]["code"] == "limit"
    assert abs(told(cluster, second)["likely_start_time"] - end) <= 2
    assert abs(told(cluster, third)["likely_start_time"] - (end + 2 * HOUR)) <= 2


def test_a_job_that_is_predicted_to_be_short_passes_a_start_that_is_not_promised(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, policy=RECOMMENDED.read_text())
    cluster.wait_for_state(cluster.submit("-t 200", script="sleep 2", user=OTHER_USER), "COMPLETED")
    cluster.running("-t 60")
    # The admin's priority puts it first, so the other jobs can only be backfilled.
    wide = cluster.submit("-n2 -t 60")
    told(cluster, wide)
    cluster.run(f"wikictl priority {wide} --add 100000")
    wait_for(lambda: cluster.query(f"job {wide}")["priority"] > 100000, "the new priority")
    unknown = cluster.submit("-t 200")
    assert told(cluster, unknown)["reason"]["code"] == "priority"
    cluster.running("-t 200", user=OTHER_USER)
    assert cluster.state(wide) == cluster.state(unknown) == "PENDING"
