"""What the commands say when something is wrong, and shadow mode on Slurm's own backfill."""
import json
import signal
import subprocess

from cluster import EVENT_PORT, OTHER_USER, WIKI_PORT, wait_for
from slurmconf import STOCK_KEY


def checkup(cluster, config="wikisched.conf"):
    """{check: finding} of all that is not well."""
    done = cluster.attempt(f"wikiquery doctor --json --config {cluster.dir / config}")
    answer = json.loads(done.stdout)
    assert answer["ok"] == (done.returncode == 0)
    return {finding["check"]: finding for finding in answer["checks"]
            if finding["result"] in ("warning", "failed")}


def checkup_with(cluster, old, new):
    text = (cluster.dir / "wikisched.conf").read_text()
    assert old in text
    (cluster.dir / "other.conf").write_text(text.replace(old, new))
    return checkup(cluster, "other.conf")


def test_doctor_names_each_fault_and_its_fix(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, wiki_conf="AuthKey=77")
    assert checkup(cluster) == {}
    assert "systemctl start munge" in checkup_with(cluster, "munge.sock", "no.sock")["munge"]["fix"]
    found = checkup_with(cluster, f" PORT={WIKI_PORT}", " PORT=7399")
    assert "sched/wiki2" in found["wiki port"]["fix"] and "Port=7399" in found["wiki.conf"]["fix"]
    found = checkup_with(cluster, "=MUNGE", "=CHECKSUM\nCLIENTCFG[RM:slurm] CSKEY=7")
    assert "AuthKey" in found["key"]["fix"] and "differs" in found["wiki.conf"]["text"]
    assert "other.conf:" in checkup_with(cluster, "42559", "many")["configuration"]["text"]

    cluster.stop("wikisched")
    assert list(checkup(cluster)) == ["daemon"]
    assert "n1:STATE=Idle" in cluster.run("wikiquery raw 'CMD=GETNODES ARG=0:ALL'")
    assert cluster.attempt("wikiquery raw CMD=NONSENSE").returncode == 1
    assert "wikiquery doctor" in cluster.attempt("wikiquery status").stderr
    with cluster.sandbox.listen(EVENT_PORT):
        assert checkup(cluster)["event port"]["result"] == "failed"

    cluster.settings = {"JobSubmitPlugins": "wiki2"}
    cluster.configure()
    assert "take wiki2 out" in checkup(cluster)["slurm.conf"]["fix"]


def test_doctor_and_queries_with_slurms_own_plugin(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, stock=True)
    assert checkup(cluster) == {}
    assert "Slurm's own plugin answers" in cluster.run("wikiquery doctor")
    assert "AuthKey" in checkup_with(cluster, f"CSKEY={STOCK_KEY}", "CSKEY=7")["key"]["fix"]
    assert "CHECKSUM" in checkup_with(cluster, "AUTHTYPE=CHECKSUM", "AUTHTYPE=MUNGE")["key"]["fix"]
    assert "n1:STATE=Idle" in cluster.run("wikiquery raw 'CMD=GETNODES ARG=0:ALL'")
    assert cluster.query("try -n2 -t 5")["task_map"] == {"n1": 2}
    job = cluster.running("-n2")
    assert cluster.query(f"job {job}")["user"] == "root"
    cluster.run(f"canceljob {job}")


def test_doctor_notices_a_skewed_clock(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, start=False)
    cluster.run(["mount", "--bind", cluster.prefix, cluster.dir / "prefix"])
    cluster.configure()
    cluster.write_policy("RMCFG[slurm] AUTHTYPE=NONE")
    with cluster.sandbox.listen(WIKI_PORT) as server:
        doctor = cluster.spawn("wikiquery doctor --json", stdout=subprocess.PIPE)
        with server.accept()[0] as connection, connection.makefile("rb") as request:
            request.read(int(request.readline()))
            reply = b"TS=1000000000 AUTH=slurm DT=SC=-350 RESPONSE=request timestamp too old\0"
            connection.sendall(b"%08d\n%s" % (len(reply), reply))
        clock, = [item for item in json.load(doctor.stdout)["checks"] if item["check"] == "clock"]
    assert clock["result"] == "failed" and "NTP" in clock["fix"]


def test_answers_are_marked_stale_while_slurm_is_down(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, policy="RMPOLLINTERVAL 1")
    job = cluster.submit("--hold")
    assert cluster.query(f"job {job}")["stale"] is False
    cluster.kill("slurmctld", signal.SIGTERM)
    wait_for(lambda: not cluster.succeeds("wikiquery status"), "status to fail")
    answer = cluster.query(f"job {job}")
    assert answer["stale"] and answer["stale_reason"] and answer["state"] == "pending"
    for command in ("wikiquery jobs", "showq"):
        done = cluster.attempt(command)
        assert done.returncode == 0 and "stale" in done.stderr and "root" in done.stdout
    cluster.start_daemon("slurmctld")
    wait_for(lambda: cluster.succeeds("wikiquery status"), "status to succeed again")
    cluster.run("schedctl -k")
    assert cluster.daemons["wikisched"].wait(60) == 0


def test_shadow_mode_answers_and_changes_nothing(make_cluster):
    policy = f"SERVERMODE TEST\nRMPOLLINTERVAL 1\nUSERCFG[{OTHER_USER}] MAXPROC=2\n"
    cluster = make_cluster({"n1": "CPUs=4", "n2": "CPUs=4"}, policy=policy, wiki2=False,
                           scheduler=False, settings={"SchedulerType": "sched/builtin"})
    (cluster.dir / "wiki.conf").unlink()
    running = cluster.running("-t 60 -n4 -w n1")
    wide = cluster.submit("-t 60 -N2 -n8")
    short = cluster.submit("-t 5")  # which we would backfill, and this Slurm does not
    fields = "squeue -h -O jobid,state,admin_comment,licenses,reqnodes,prioritylong,numnodes"
    before = cluster.run(fields)

    cluster.start_daemon("wikibridge", "--read-only")
    cluster.start_daemon("wikisched")
    cluster.wait_for_log(f"job {short}.* would start")
    assert cluster.query("status")["shadow"]
    assert cluster.query(f"job {running}")["task_map"] == {"n1": 4}
    assert cluster.query(f"job {wide}")["start"]["promised"]
    assert cluster.query(f"job {short}")["reason"]["code"] == "shadow"
    assert cluster.query(f"try --uid {OTHER_USER} -n3")["reason"]["code"] == "job_limit"
    for command in ("jobs", "nodes", "priority", "fairshare", "limits", "free", "timeline"):
        assert cluster.run(f"wikiquery {command}", user=OTHER_USER)
    assert "failed" not in [finding["result"] for finding in checkup(cluster).values()]

    for command in (f"cancel {wide}", f"run {short}", f"suspend {running}"):
        assert "nothing in Slurm is changed" in cluster.attempt(f"wikictl {command}").stderr
    assert "SC=-423" in cluster.attempt(f"wikiquery raw CMD=CANCELJOB ARG={wide} TYPE=ADMIN").stdout
    cluster.wait_for_passes()
    assert cluster.run(fields) == before
    assert "No reservations" in cluster.run("scontrol show reservations")


def test_shadow_mode_follows_slurms_backfill(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, policy="SERVERMODE TEST\nRMPOLLINTERVAL 1",
                           wiki2=False, scheduler=False)
    cluster.start_daemon("wikibridge", "--read-only")
    cluster.start_daemon("wikisched")
    first, second = cluster.running("-n2"), cluster.submit("-n2")
    wait_for(lambda: cluster.query(f"job {second}")["reason"]["code"] == "resources", "a reason")
    cluster.cancel(first)
    wait_for(lambda: cluster.query(f"job {second}")["state"] == "running", "Slurm's own start")
    assert cluster.query("status")["counters"]["starts"] == 0
