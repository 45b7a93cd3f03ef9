"""PrivateData and hidden partitions hold for every command, as an ordinary user runs it."""
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from cluster import OTHER_USER, THIRD_USER, wait_for
from faults import wait_for_both, wait_until_active
from web_server import WebServer

OWNER, COORDINATOR, OPERATOR = "games", THIRD_USER, "bin"
# All that OTHER_USER must not learn. Job ids start at 777000, and only {own} jobs may be named.
SECRETS = re.compile(rf"secret|\b{OWNER}\b|\b7770\d\d\b")

# Every command needs a row. True: root's output has secrets, so the row shows something.
COMMANDS = {
    "wikiquery status": [("", False)],
    "wikiquery jobs": [("", True), ("--why", True), ("--finished", True)],
    "wikiquery job": [("-v {own}", True), ("{own_long}", True), ("{own_limited}", True),
                      ("{running}", True), ("{finished}", True), ("{own_victim}", True),
                      ("-v {own_het}", True), ("{het}", True), ("{het_part}", True)],
    "wikiquery try": [("-v -w n2 -t 600", True), ("-v -w n3 -t 600", True), ("-q single", True)],
    "wikiquery free": [("", True), ("--per-node", True), ("--table", True),
                       ("--table -q single", False)],
    "wikiquery nodes": [("", True)],
    "wikiquery node": [("n1", True), ("n3", True)],
    "wikiquery partitions": [("", True)],
    "wikiquery timeline": [("", True), ("--svg -", True)],
    "wikiquery web": [("--html -", True)],
    "wikiquery priority": [("", True), ("{promised}", True)],
    "wikiquery fairshare": [("", True)],
    "wikiquery limits": [("", True)],
    "wikiquery reservations": [("", True)],
    "wikiquery config": [("", True)],
    "wikiquery snapshot": [("-", True)],
    "wikiquery raw": [("'CMD=GETJOBS ARG=0:ALL'", True)],
    "wikiquery doctor": [("", True)],
    "showq": [("", True), ("-r", True), ("-i", True)],
    "checkjob": [("-v {own}", True), ("{running}", True)],
    "checknode": [("n1", True)],
    "showstart": [("{own}", False), ("{promised}", False)],
    "showbf": [("", False), ("-S", True)],
    "showres": [("", True), ("-n", True)],
    "diagnose": [(flag, flag != "-q") for flag in ("-p", "-f", "-j", "-n", "-r", "-u", "-a", "-q")],
    "showconfig": [("", True)],
    "showstats": [("", False), ("-u", True)],
}
# These change something, so root does not run them. Each must be refused.
ORDERS = {
    **{f"wikictl {name}": "{promised}"
       for name in ("hold", "release", "cancel", "run", "suspend", "resume")},
    **{f"wikictl {name}": "" for name in ("pause", "continue", "reload", "stop")},
    **{name: "{promised}" for name in ("sethold", "releasehold", "runjob", "canceljob")},
    "wikictl priority": "{promised} --top", "wikictl qos": "high {promised}",
    "wikictl reserve": "mine --nodes n1 --duration 1h", "wikictl unreserve": "mine", "setres": "n1",
    "releaseres": "mine", "setspri": "5 {promised}", "setqos": "high {promised}", "schedctl": "-s",
}


@pytest.fixture(scope="module")
def site(make_shared_cluster):
    """OWNER runs on n1, has a promise on n1 and n2, and has reserved n3. Before that, it has
    preempted a job of OTHER_USER. Each has a heterogeneous job that waits."""
    cluster = make_shared_cluster(
        {name: "CPUs=1" for name in ("n1", "n2", "n3", "secretnode")},
        partitions=["batch Nodes=n[1-3] Default=YES", "secretpart Nodes=secretnode Hidden=YES",
                    "spare Nodes=n1"],
        settings={"PrivateData": "jobs,reservations,usage,users,accounts", "FirstJobId": 777000},
        policy=f"ADMIN3 ALL\nFSPOLICY DEDICATEDPS\nUSERCFG[{OWNER}] MAXJOB=9\nMETRICSPORT 9310\n"
               "PREEMPTPOLICY CANCEL\nCLASSCFG[spare] QDEF=low\nQOSCFG[low] QFLAGS=PREEMPTEE\n"
               "QOSCFG[single] QFLAGS=PREEMPTOR\nSTANDBYHOST localhost",
        accounting=["add account secretlab,open", f"add user {OWNER} account=secretlab",
                    f"add user {OTHER_USER},{COORDINATOR},{OPERATOR} account=open",
                    f"add user {OPERATOR} account=open partition=secretpart",
                    f"add coordinator account=secretlab names={COORDINATOR}",
                    f"modify user {OPERATOR} set adminlevel=operator",
                    "add qos single GrpJobs=1",
                    "modify account root,open,secretlab set qos+=single"])
    cluster.run("scontrol create reservation ReservationName=secretresv StartTime=now+60minutes "
                f"Duration=60 Nodes=n3 Users={OWNER}")
    wait_for(lambda: cluster.query("reservations")["reservations"], "the reservation to be seen")
    cluster.run("wikictl reserve secretlater --nodes n3 --start +900:00:00 --duration 1h")
    jobs = {"finished": cluster.submit("-J secretname", script="true", user=OWNER)}
    cluster.wait_for_state(jobs["finished"], "COMPLETED")
    jobs["own_victim"] = cluster.running("-p spare", user=OTHER_USER)
    jobs["running"] = cluster.running("-J secretname -w n1 -q single", user=OWNER)
    jobs["promised"] = cluster.submit("-J secretname -w n[1-2]", user=OWNER)
    jobs["het"] = cluster.submit("-J secretname -w n1 : -J secretname -w n2 -t 10", user=OWNER)
    jobs["het_part"] = str(int(jobs["het"]) + 1)
    jobs["own_het"] = cluster.submit("-t 600 -w n2 : -t 600 -w n3", user=OTHER_USER)
    jobs["own_het_part"] = str(int(jobs["own_het"]) + 1)
    jobs["own"] = cluster.submit("-w n2 -t 600", user=OTHER_USER)
    jobs["own_long"] = cluster.submit("-w n3 -t 600", user=OTHER_USER)
    jobs["own_limited"] = cluster.submit("-q single", user=OTHER_USER)
    wait_for(lambda: cluster.query(f"job {jobs['own_limited']}"), "the last job to be seen")
    return SimpleNamespace(cluster=cluster, jobs=jobs)


def secrets_in(site, command, user):
    """What the output names beyond the user's own jobs and the words that they typed."""
    command = command.format(**site.jobs)
    done = site.cluster.attempt(command, user=user)
    assert done.returncode != 2, done.stderr
    known = {job for name, job in site.jobs.items() if name.startswith("own")}
    return set(SECRETS.findall(done.stdout + done.stderr)) - known - set(command.split())


def test_every_command_is_in_the_tables(site):
    installed = {path.name for path in (site.cluster.prefix / "bin").iterdir()} - {"wikisim"}
    for program in "wikiquery", "wikictl":
        installed.remove(program)
        names = re.findall(r"^  (\w\S*)", site.cluster.run(f"{program} --help"), re.MULTILINE)
        installed |= {f"{program} {name}" for name in names}
    assert installed == {*COMMANDS, *ORDERS}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_user_learns_nothing_private(site, command):
    for words, has_secrets in COMMANDS[command]:
        for style in [""] if words.endswith(" -") or "snapshot" in command else ["", "--json"]:
            assert not secrets_in(site, f"{command} {style} {words}", OTHER_USER), (words, style)
        if has_secrets:
            assert (secrets_in(site, f"{command} {words}", None)
                    or secrets_in(site, f"{command} --json {words}", None)), words


def test_a_refused_order_does_not_say_whose_the_job_is(site):
    for command, words in ORDERS.items():
        done = site.cluster.attempt(f"{command} {words.format(**site.jobs)}", user=OTHER_USER)
        assert done.returncode == 1 and OWNER not in done.stdout + done.stderr, (command, done)


def test_everyone_sees_the_jobs_that_squeue_shows_them(site):
    for user, count in (OTHER_USER, 5), (OWNER, 4), (COORDINATOR, 4), (OPERATOR, 9):
        ours = {job["id"] for job in site.cluster.query("jobs", user=user)["jobs"]}
        assert ours == set(site.cluster.run("squeue -h -o %A", user=user).split()), user
        assert len(ours) == count, user


def test_everyone_sees_the_reservations_and_partitions_that_slurm_shows_them(site):
    for user in OTHER_USER, OWNER, COORDINATOR, OPERATOR:
        def names(kind):
            return {row["name"] for row in site.cluster.query(kind, user=user)[kind]}  # noqa: B023
        shown = site.cluster.run("scontrol -o show reservation", user=user)
        ours = ["secretlater"] if user == OPERATOR else []
        assert names("reservations") == {*ours, *re.findall(r"ReservationName=(\S+)", shown)}, user
        shown = site.cluster.run("scontrol -o show partition", user=user)
        assert names("partitions") == set(re.findall(r"PartitionName=(\S+)", shown)), user


def test_only_those_who_may_use_a_reservation_can_try_it(site):
    command = "wikiquery try --reservation=secretresv -t 5"
    assert "n3" in site.cluster.run(command, user=OWNER)
    assert "there is no reservation" in site.cluster.attempt(command, user=OTHER_USER).stderr


def test_the_web_pages_queries_name_nothing_private(site):
    questions = [{"command": "plan"}, {"command": "finished"}, {"command": "free", "table": True},
                 {"command": "queue", "count": 50, "search": "secret"},
                 {"command": "queue", "count": 50, "user": OWNER},
                 {"command": "limits", "slurm": True}]
    known = {job for name, job in site.jobs.items() if name.startswith("own")}
    for user, has_secrets in (OTHER_USER, False), (OPERATOR, True):
        server = WebServer(site.cluster, user=user)
        for question in questions:
            found = set(SECRETS.findall(json.dumps(server.ask(**question)))) - known
            assert bool(found) == has_secrets, (user, question, found)
        server.stop()


def test_a_victim_is_not_told_the_preemptors_number(site):
    assert site.cluster.field(site.jobs["own_victim"], "%k") == "preempted for another job"


def test_the_state_and_the_log_are_closed_to_other_users(site):
    files = [*site.cluster.dir.glob("scheduler/state.db*"), site.cluster.dir / "wikisched.log"]
    assert len(files) > 2
    assert not [path for path in files if site.cluster.succeeds(f"cat {path}", user=OTHER_USER)]


def test_squeue_and_the_metrics_name_nothing_private(site):
    cluster = site.cluster
    wait_for(lambda: "reservation" in cluster.field(site.jobs["own_long"], "%r"), "the note")
    assert not secrets_in(site, "squeue -o %r", OTHER_USER)
    assert not secrets_in(site, "scontrol show job", OTHER_USER)
    with cluster.sandbox.connect(9310) as port:
        port.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        page = port.makefile().read()
    assert "wikisched_jobs{" in page and not re.search(f"secret|{OWNER}", page)


def test_a_user_keeps_their_jobs_while_their_name_cannot_be_looked_up(site):
    cluster = site.cluster
    assert len(cluster.query("jobs", user=OWNER)["jobs"]) == 4
    lines = Path("/etc/passwd").read_text().splitlines(keepends=True)
    (cluster.dir / "passwd").write_text("".join(line for line in lines if OWNER not in line))
    cluster.run(["mount", "--bind", cluster.dir / "passwd", "/etc/passwd"])
    try:
        assert not cluster.succeeds(f"id {OWNER}")
        assert len(cluster.query("jobs", user=OWNER)["jobs"]) == 4
    finally:
        cluster.run("umount /etc/passwd")


def test_a_standby_keeps_the_secrets_after_it_takes_over(site):
    cluster = site.cluster
    cluster.start_daemon("standby")
    wait_for_both(cluster)
    assert not secrets_in(site, "wikiquery status", OTHER_USER)
    cluster.kill("wikisched")
    wait_until_active(cluster, "standby")
    for command in "jobs", "jobs --finished", "job {own_victim}", "job {finished}", "limits":
        assert wait_for(lambda words=command: secrets_in(site, f"wikiquery {words}", None), command)
        assert not secrets_in(site, f"wikiquery {command}", OTHER_USER), command
    test_the_state_and_the_log_are_closed_to_other_users(site)
