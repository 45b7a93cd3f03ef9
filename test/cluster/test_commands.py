"""wikiquery, wikictl and Maui's command names, as an admin and as an ordinary user.

They share one cluster, which each test leaves empty."""
import contextlib
import json
import os
import pty
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from cluster import OTHER_USER, THIRD_USER, wait_for

METRICS_PORT = 9340
POLICY = f"""RMPOLLINTERVAL 1
METRICSPORT {METRICS_PORT}
ADMIN2 {THIRD_USER}
FSPOLICY DEDICATEDPS
FSUSERWEIGHT 10
QOSWEIGHT 1
USERCFG[DEFAULT] FSTARGET=25 QLIST=high
USERCFG[{OTHER_USER}] MAXJOB=1
QOSCFG[high] PRIORITY=5000
"""
MAUI_NAMES = """showq checkjob checknode showstart showbf showres setres releaseres diagnose sethold
    releasehold setspri setqos runjob canceljob schedctl showconfig showstats""".split()
DATE = r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d"


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=4", "n2": "CPUs=4 Feature=fast"}, policy=POLICY)


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    wait_for(lambda: not shared.query("jobs")["jobs"], "wikisched to see an empty queue")


def reason(cluster, job):
    return cluster.query(f"job {job}")["reason"]["code"]


def wait_for_reason(cluster, job, code):
    wait_for(lambda: reason(cluster, job) == code, f"job {job} to wait for {code}")
    return job


def run_and_see(cluster, options, **keywords):
    """A job that runs, as both Slurm and wikisched have it."""
    job = cluster.running(options, **keywords)
    wait_for(lambda: cluster.query(f"job {job}")["state"] == "running", f"job {job} to be seen")
    return job


def wide_job_behind_a_narrow_one(cluster):
    narrow = run_and_see(cluster, "-t 60 -n4 -w n1")
    return narrow, wait_for_reason(cluster, cluster.submit("-t 120 -N2 -n8"), "resources")


def queue_order(cluster):
    return [job["id"] for job in cluster.query("jobs --queued")["jobs"]]


def refused(cluster, command, words, status=1, user=None):
    done = cluster.attempt(command, user=user)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def has_lines(text, *patterns):
    for pattern in patterns:
        assert re.search(f"^{pattern}$", text, re.MULTILINE), f"no {pattern!r} in:\n{text}"


def on_terminal(cluster, command, **env):
    ours, theirs = pty.openpty()
    process = cluster.spawn(command, env={"TERM": "xterm", "NO_COLOR": "", **env}, stdout=theirs)
    assert process.wait(60) == 0
    output = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return output


def test_why_a_job_waits_and_the_advice_works(cluster):
    narrow, wide = wide_job_behind_a_narrow_one(cluster)
    answer = cluster.query(f"job {wide}", user=OTHER_USER)
    assert (answer["id"], answer["state"]) == (wide, "pending")
    assert answer["task_map"] == {"n1": 4, "n2": 4}
    assert answer["start"] == {"time": cluster.query(f"job {narrow}")["end_time"], "promised": True}

    late = wait_for_reason(cluster, cluster.submit("-t 300 -n2"), "priority")
    answer = cluster.query(f"job {late}")
    assert wide in answer["reason"]["text"] and not answer["start"]["promised"]
    has_lines(cluster.run(f"wikiquery job {late}"), f"Why .*{wide}.*", r"Start .*\(an estimate\)",
              r"Advice +it would start now with --time=\d:\d\d:00 or less")
    minutes = answer["would_start_now_if"][0]["time_limit_seconds"] // 60
    cluster.run(f"scontrol update JobId={late} TimeLimit={minutes - 1}")
    cluster.wait_for_state(late, "RUNNING")

    cluster.cancel(narrow)
    wait_for(lambda: cluster.query(f"job {narrow}")["state"] == "finished", "the job's end")
    has_lines(cluster.run(f"wikiquery job {narrow}"), r"Tasks +n1\*4", "(?i:Ended .*cancelled.*)")
    assert narrow in [job["id"] for job in cluster.query("jobs --finished")["jobs"]]
    refused(cluster, "wikiquery job 99999", "no job 99999")


def test_try_and_free_tell_what_would_happen(cluster):
    trial = cluster.query("try -N2 -n5 -t 1:00:00")
    assert trial["starts_now"] and trial["task_map"] == cluster.task_map("-N2 -n5")
    assert cluster.query("try -N3")["reason"]["never"]

    wide_job_behind_a_narrow_one(cluster)
    window, = cluster.query("free")["windows"]
    assert (window["cpus"], window["node_list"]) == (4, "n2") and 3500 < window["seconds"] <= 3600
    script = cluster.out / "job.sh"
    script.write_bytes(b"#!/bin/sh\r\n#SBATCH -J 'a b' -n4 # four\r\n\r\n#SBATCH --time=3:00:00\r\n"
                       b"true\r\n#SBATCH -N9\r\n")
    assert not cluster.query("try job.sh")["starts_now"]
    assert cluster.query("try -t 30 job.sh")["task_map"] == {"n2": 4}
    assert len(cluster.queue()) == 2


def test_listings(cluster):
    narrow, wide = wide_job_behind_a_narrow_one(cluster)
    own = run_and_see(cluster, "-t 5", user=OTHER_USER)
    limited = wait_for_reason(cluster, cluster.submit("-t 5", user=OTHER_USER), "limit")
    assert queue_order(cluster) == [wide]
    assert [job["id"] for job in cluster.query("jobs --me", OTHER_USER)["jobs"]] == [own, limited]
    assert cluster.query(f"job {limited}")["limit_filled_by"] == [own]
    wait_for(lambda: cluster.query("fairshare -u root")["credentials"][0]["usage"], "a charge")

    for command, *lines in [
        ("status", r"CPUs +5 of 8 in use \(6\d%\)", "Jobs +2 running, .* 1 queued, 1 blocked"),
        ("jobs", f"{narrow} +running +wrap +root +batch +1 +4 +1:00:00 .* n1", r".*\(limit\)"),
        ("nodes", r"n1 +full +4/4 +400M/16000M .* batch", "n2 +mixed +1/4 .* fast"),
        ("node n2", f"running +{own} +wrap +{OTHER_USER} +1 .*", f"planned +{wide} .*"),
        ("partitions", r"batch\* +up +unlimited +5/8 +2 +n\[1-2\]"),
        ("priority -v", " *PLACE +JOB +USER +PRIORITY +CREDENTIAL +FAIRSHARE +SERVICE .*",
         f".* {wide} +root .* fairshare.user -[0-9.]+ x 10.*"),
        ("fairshare", "user +root .* 25% +lowers priority"),
        ("limits", f"user +{OTHER_USER} +MAXJOB +1 +1 +full"),
        ("config fspol", r"FSPOLICY +DEDICATEDPS +/.*/wikisched.conf:\d+"),
        ("config", "BACKFILLPOLICY +FIRSTFIT +default"),
        ("timeline", rf"n1 {narrow}\S+{wide}\S+", rf"n2 {own}?\S+{wide}\S+"),
    ]:
        has_lines(cluster.run(f"wikiquery {command}", user=OTHER_USER), *lines)
        assert cluster.query(command, user=OTHER_USER)["stale"] is False


def test_holds_and_who_may(cluster):
    cluster.run("wikictl pause")
    theirs, ours = cluster.submit(user=OTHER_USER), cluster.submit()
    assert reason(cluster, ours) == "paused"
    refused(cluster, "wikictl continue", "ADMIN1", user=THIRD_USER)
    for command in ("hold", "release", "cancel"):
        refused(cluster, f"wikictl {command} {ours}", "belongs to root", user=OTHER_USER)
    for command in ("priority --top", "qos high", "run", "suspend", "resume"):
        refused(cluster, f"wikictl {command} {theirs}", "ADMIN2", user=OTHER_USER)
    for command in ("wikictl reserve x --nodes ALL -d 1h", "wikictl reload", "wikictl stop",
                    "wikiquery snapshot saved"):
        refused(cluster, command, "ADMIN1", user=OTHER_USER)

    cluster.run(f"wikictl hold {theirs}", user=OTHER_USER)
    assert reason(cluster, theirs) == "user_hold"
    cluster.run(f"wikictl release {theirs}", user=OTHER_USER)
    cluster.run(f"wikictl hold {theirs},{ours}", user=THIRD_USER)
    refused(cluster, f"wikictl release {theirs}", "only an admin", user=OTHER_USER)
    cluster.run("wikictl continue")
    assert reason(cluster, theirs) == "admin_hold" and cluster.state(theirs) == "PENDING"
    assert re.search(f"job {theirs}.* held.* {THIRD_USER}", cluster.log())

    cluster.run("wikictl release --all")
    cluster.wait_for_state(theirs, "RUNNING")
    cluster.run(f"wikictl cancel {theirs}", user=OTHER_USER)
    cluster.wait_for_state(theirs, "CANCELLED")


def test_boosting_running_and_suspending(cluster):
    narrow, wide = wide_job_behind_a_narrow_one(cluster)
    second, third = cluster.submit("-t 300 -n4"), cluster.submit("-t 600 -n4")
    assert "No QOSCFG" in cluster.run(f"wikictl qos hihg {second}")
    assert "No QOSCFG" not in cluster.run(f"wikictl qos high {second}")
    cluster.wait_for_state(second, "RUNNING")
    cluster.run(f"wikictl priority {third} --top")
    assert queue_order(cluster) == [third, wide]
    cluster.run(f"wikictl priority {third} --clear")
    assert queue_order(cluster) == [wide, third]

    refused(cluster, f"wikictl run {third}", "cannot start now")
    cluster.run(f"wikictl suspend {narrow}")
    assert cluster.state(narrow) == "SUSPENDED" and reason(cluster, third) == "priority"
    cluster.run(f"wikictl run {third} --nodes n1")
    assert cluster.nodes_of(third) == ["n1"]
    assert "once its CPUs are free" in cluster.run(f"wikictl resume {narrow}")
    cluster.run(f"wikictl cancel {third}")
    cluster.wait_for_state(narrow, "RUNNING")


def test_reserving_for_maintenance(cluster):
    cluster.run("wikictl reserve maint --nodes n[1-2] --start +1:00:00 --duration 2:00:00")
    row, = cluster.query("reservations")["reservations"]
    assert (row["node_list"], row["end_time"] - row["start_time"]) == ("n[1-2]", 7200)
    has_lines(cluster.run("wikiquery reservations"), r"maint +wikictl +in .* n\[1-2\] +no jobs")
    job = wait_for_reason(cluster, cluster.submit("-t 90"), "reservation")
    assert cluster.query(f"job {job}")["start"]["time"] == row["end_time"]
    refused(cluster, "wikictl reserve x --nodes n9 -d 1h", "no node n9")
    refused(cluster, "wikictl reserve x --nodes n1 -d 30", "30s, 30m or 30h", status=2)
    cluster.run("wikictl unreserve maint")
    cluster.wait_for_state(job, "RUNNING")


def test_reload_keeps_the_policy_when_the_file_is_bad(cluster):
    cluster.write_policy(POLICY + "RESERVATIONDEPTH many\n")
    refused(cluster, "wikictl reload", "RESERVATIONDEPTH")
    depths = cluster.query("config reservationdepth")["settings"]
    assert [row["value"] for row in depths if row["name"].startswith("RESERVATIONDEPTH")] == ["1"]
    cluster.write_policy(POLICY + "BACKFILPOLICY NONE\nBACKFILLDEPTH 50\n")
    assert "BACKFILLPOLICY" in cluster.run("wikictl reload")
    assert cluster.query("config backfilldepth")["settings"][0]["value"] == "50"
    cluster.write_policy(POLICY)
    cluster.run("schedctl -R")


def test_mauis_layouts(cluster):
    narrow, wide = wide_job_behind_a_narrow_one(cluster)
    held = wait_for_reason(cluster, cluster.submit("--hold"), "user_hold")
    has_lines(cluster.run("showq"),
              "JOBNAME            USERNAME      STATE  PROC   REMAINING            STARTTIME",
              rf"{narrow:18}     root    Running     4 +[\d:]+  {DATE}",
              r"     1 Active Job        4 of    8 Processors Active \(50.00%\)",
              r"                         1 of    2 Nodes Active      \(50.00%\)",
              f"{wide:18}     root       Idle     8     2:00:00  {DATE}",
              "Total Jobs: 3   Active Jobs: 1   Idle Jobs: 1   Blocked Jobs: 1")
    for command, *lines in [
        ("showq -r", f" +{narrow}  R .* n1"),
        ("showq -i", rf" +{wide}\* .*"),
        ("showq -b", f" +{held} +root +UserHold .*"),
        (f"showq -u {OTHER_USER}", "Total Jobs: 0 .*"),
        (f"checkjob -v {wide}", "State: Idle", "Total Tasks: 8", "n2 +accepted",
         rf"Reservation '{wide}' \([\d:]+ -> [\d:]+  Duration: 2:00:00\)",
         r"Rejection Reasons: \[CPU          :    1\]"),
        (f"checkjob {narrow}", "Allocated Nodes:", r"\[n1:4\]"),
        (f"checkjob -A {narrow}", f"NAME={narrow};STATE=Running;.*;"),
        ("checknode n1", "Dedicated  Resources: PROCS: 4  MEM: 400M", f"JobList:  {narrow}"),
        (f"showstart {wide}", f"job {wide} requires 8 procs for 2:00:00",
         rf"Earliest start in +[\d:]+ on {DATE}", "Best Partition: batch"),
        ("showbf", r"  4 procs available for +[\d:]+"),
        ("showbf -r 5", "no procs available"),
        ("showbf -S -f fast", r"n2 +4 +16000 +[\d:]+"),
        ("showres", rf"{wide} +Job I .* 2:00:00    2/8    {DATE}", "2 reservations located"),
        ("showres -n", f"n2 +Job +{wide} +Idle +4 .*"),
        ("diagnose -p", r"Job +PRIORITY\*   Cred\(  QOS\)    FS\( User\)  Serv\(QTime\)"),
        ("diagnose -f", "Depth: 8 intervals   Interval Length: 12:00:00   Decay Rate: 1.00",
         "USER"),
        ("diagnose -n", "n1 +Running   0:4    15600:16000 .*",
         r"Total Nodes: 2  \(Active: 1  Idle: 1  Down: 0\)"),
        ("diagnose -j", f"{wide} +Idle +8 .*"),
        ("diagnose -q", f" +{held} .*"),
        ("diagnose -u", f"{OTHER_USER} .* MAXJOB=1"),
        ("diagnose -Q", "high +5000 .*"),
        ("diagnose -t", "batch +up +2 +8 +8 +4"),
        ("showconfig", "FSPOLICY +DEDICATEDPS", r"QOSCFG\[high\] PRIORITY=5000"),
        ("showstats", "Current Active/Total Procs: +4/8 .*"),
        ("showstats -u", "user +Jobs .*"),
    ]:
        has_lines(cluster.run(command, user=OTHER_USER), *lines)
    refused(cluster, "checkjob 99999", "ERROR:  cannot locate job '99999'")


def test_mauis_changes(cluster):
    cluster.run("schedctl -s")
    first, second = cluster.submit("-n4"), cluster.submit("-n4")
    cluster.run(f"setspri 10 {second}")
    assert queue_order(cluster) == [second, first]
    cluster.run(f"setspri -r -100 {second}")
    cluster.run(f"setqos high {first}")
    assert cluster.query(f"job {first}")["qos"] == "high"
    cluster.run(f"sethold -b {first}")
    assert "BatchHold" in cluster.run("showq")

    assert "'work.0' created" in cluster.run("setres -n work -d 1:00:00 -u ann:bob ^n1$")
    assert "'SYSTEM.0' created" in cluster.run("setres TASKS==1")
    has_lines(cluster.run("showres work.0"), "work.0 +User - .* 1:00:00    1/4 .*")
    cluster.run("schedctl -r")
    refused(cluster, f"runjob {second}", "cannot start now")
    cluster.run(f"runjob -x -n n2 {second}")
    assert cluster.nodes_of(second) == ["n2"]
    cluster.run("releaseres work.0 SYSTEM.0")
    cluster.run(f"releasehold -a {first}")
    cluster.wait_for_state(first, "RUNNING")
    cluster.run(f"canceljob {first} {second}")
    cluster.wait_for_state(first, "CANCELLED")


def scrape(cluster, path="/metrics"):
    with cluster.sandbox.connect(METRICS_PORT) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        head, _, body = connection.makefile(newline="").read().partition("\r\n\r\n")
    return int(head.split()[1]), body


def status_of_scrape(cluster, path):
    """None if the connection is dropped."""
    with contextlib.suppress(ConnectionError, IndexError):
        return scrape(cluster, path)[0]


def test_metrics(cluster):
    wide_job_behind_a_narrow_one(cluster)
    status, page = scrape(cluster)
    assert status == 200 and scrape(cluster, "/")[0] == 404
    has_lines(page, 'wikisched_jobs{state="running"} 1', 'wikisched_cpus{state="used"} 4',
              'wikisched_waiting_jobs{reason="resources"} 1', r"wikisched_starts_total [1-9]\d*",
              r"wikisched_last_good_poll_age_seconds \d+")


def test_silent_and_oversized_scrapes_delay_nothing(cluster):
    with contextlib.ExitStack() as stack:
        for _ in range(1000):
            stack.enter_context(cluster.sandbox.connect(METRICS_PORT)).sendall(b"GET /met")
        cluster.running()
    wait_for(lambda: status_of_scrape(cluster, "/metrics") == 200, "metrics to be served again")
    assert status_of_scrape(cluster, "/metrics?" + "x" * 50000) != 200


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Prometheus")
def test_promtool_accepts_the_metrics(cluster):
    page = scrape(cluster)[1]
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


def test_hostile_names_stay_text(cluster):
    name = os.fsdecode(b'<b>&"\x1b]0;x\x07\n\xff\xc2\x9b\xc3\xa9')
    job = cluster.run(["sbatch", "--parsable", "-t", "9", "-o", "/dev/null", "-J", name,
                       "-A", "a;state=idle", "--wrap", "sleep 600"])
    cluster.wait_for_state(job, "RUNNING")
    wait_for(lambda: cluster.query("jobs --active")["jobs"], "the job to be seen")
    shown = r'<b>&"\x1b]0;x\x07\x0a\xff\xc2\x9bé'
    assert cluster.query(f"job {job}")["name"] == shown
    assert r";ACCOUNT=a\x3bstate\x3didle;" in cluster.run(f"checkjob -A {job}")
    node = cluster.nodes_of(job)[0]
    for command in ("jobs", f"job {job}", f"node {node}"):
        assert shown in cluster.run(f"wikiquery {command}")
    assert cluster.run("wikiquery raw 'CMD=GETJOBS ARG=0:ALL'").isprintable()
    picture = ElementTree.fromstring(cluster.run("wikiquery timeline --svg -"))
    assert any(shown in title.text for title in picture.findall(".//{*}title"))
    assert not picture.findall(".//{*}b") and "<b>" not in scrape(cluster)[1]


def test_a_snapshot_replays(cluster):
    wide_job_behind_a_narrow_one(cluster)
    cluster.run("wikiquery snapshot saved")
    assert json.loads((cluster.out / "saved").read_text().splitlines()[0])["version"] == 2
    cluster.run("wikisim --replay saved")


def test_colour_only_on_a_terminal(cluster):
    assert "\x1b[" in on_terminal(cluster, "wikiquery nodes")
    assert "\x1b[" not in on_terminal(cluster, "wikiquery nodes", NO_COLOR="1")
    assert "\x1b[" not in cluster.run("wikiquery nodes")


def completions(cluster, *words):
    script = cluster.dir / "prefix/share/bash-completion/completions" / words[0]
    return cluster.run(["bash", "-c", f'. {script}; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1));'
                        '_wikisched "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"',
                        "bash", *words]).split()


def test_bash_completion(cluster):
    job = run_and_see(cluster, "")
    assert completions(cluster, "wikiquery", "no") == ["nodes", "node"]
    assert completions(cluster, "wikiquery", "--json", "node", "") == ["n1", "n2"]
    assert completions(cluster, "wikiquery", "try", "-p", "") == ["batch"]
    assert completions(cluster, "wikictl", "reserve", "--du") == ["--duration"]
    assert completions(cluster, "wikictl", "unreserve", "") == []
    assert completions(cluster, "checkjob", "") == [job]


def test_help_and_mistakes(cluster):
    commands = [f"{program} {command}" for program in ("wikiquery", "wikictl")
                for command in re.findall(r"^  (\w+)", cluster.run(f"{program} --help"), re.M)]
    assert len(commands) > 25
    for command in commands + MAUI_NAMES:
        assert cluster.run(f"{command} --help").startswith(f"Usage: {command} ")
    assert "wikisched" in cluster.run("showq --version")
    refused(cluster, "wikiquery stauts", "did you mean 'status'", status=2)
    refused(cluster, "wikictl boost 1", "did you mean 'priority'", status=2)
    refused(cluster, "wikiquery jobs -p nosuch", "no partition nosuch")
    refused(cluster, "wikiquery hold 1", "'wikictl hold'", status=2)
    refused(cluster, "wikiquery jobs --partiton x", "did you mean --partition", status=2)
    refused(cluster, "wikictl hold twelve", "not a job id", status=2)
    refused(cluster, "wikiquery nodes n[1-999999999]", "1,000,000", status=2)
    refused(cluster, "wikiquery --config missing status", "missing")
