"""The bridge through a cluster's life: going in, reconfiguring, watching only, and coming out."""
import re
import shutil
import signal

import pytest

from bridge_client import ask, job_record, records, request_of, start, wait_for_slurms_schedulers
from cluster import OTHER_USER, WIKI_PORT, wait_for
from preemption import PARTITIONS, preempting_policy


def reconfigure(cluster):
    """slurmctld drops a call that arrives meanwhile, and the bridge then refuses for a moment."""
    cluster.run("scontrol reconfigure")
    wait_for(lambda: ask(cluster, "GETSTATE EXT=1").startswith("SC=0 "), "the bridge to answer")


def test_no_job_is_lost_going_in_or_coming_out(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, wiki2=False, scheduler=False, licenses="matlab:9")

    def submit(name, options=""):
        return cluster.submit(f"-n2 -L matlab {options}", user=OTHER_USER, script=(
            f"until [ -e go-{name} ]; do sleep .1; done; echo {name}$SLURM_ARRAY_TASK_ID >>done"))

    def finish(name, job):
        (cluster.out / f"go-{name}").touch()
        cluster.wait_for_state(job, "COMPLETED")
    before = submit("before")
    cluster.wait_for_state(before, "RUNNING")
    during, array, held = submit("during"), submit("array", "--array=1-2"), submit("held", "-H")

    cluster.restart_slurmctld_with(wiki2=True)
    finish("before", before)
    wait_for_slurms_schedulers(cluster, "n1")
    assert set(cluster.queue().values()) == {"PENDING"}
    cluster.start_daemon("wikisched")
    cluster.wait_for_state(during, "RUNNING")
    late = submit("late")
    cluster.run(f"wikictl hold {late}")
    wait_for(lambda: ":" in cluster.field(f"{array}_2", "%r"), "a note")
    cluster.stop("wikisched")

    cluster.restart_slurmctld_with(wiki2=False)
    assert ":" not in cluster.field(f"{array}_2", "%r"), "a note outlived its author"
    assert cluster.field(held, "%r") == "JobHeldUser"
    assert cluster.field(late, "%r").startswith("JobHeldAdmin")
    cluster.run(f"scontrol release {held},{late}")
    for name in ("during", "array", "held", "late"):
        (cluster.out / f"go-{name}").touch()
    wait_for(lambda: not cluster.queue(), "every job to end")
    assert sorted((cluster.out / "done").read_text().split()) == [
        "array1", "array2", "before", "during", "held", "late"]


def test_leaving_resumes_the_suspended_victims_and_no_other_job(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=2"}, partitions=PARTITIONS,
                           policy=preempting_policy("SUSPEND"))
    victim, by_admin = cluster.running("-w n1 -n2"), cluster.running("-p plain -w n2")
    cluster.run(f"scontrol suspend {by_admin}")
    cluster.running("-p urgent -w n1 -n2")
    wait_for(lambda: "resume-suspended" in cluster.run("strigger --get"), "the trigger")
    cluster.kill("wikisched")
    assert cluster.state(victim) == "SUSPENDED"

    cluster.restart_slurmctld_with(wiki2=False)
    cluster.wait_for_state(victim, "RUNNING")
    wait_for(lambda: not (cluster.dir / "state" / "wiki2_scheduler").exists(), "its file to go")
    assert cluster.state(by_admin) == "SUSPENDED"
    assert "resume-suspended" not in cluster.run("strigger --get")


def test_read_only_changes_nothing(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, wiki2=False, scheduler=False)
    running, waiting = cluster.running("-n2"), cluster.submit("-n2")
    cluster.start_daemon("wikibridge", "--read-only")
    assert "readonly" in records(cluster)["cluster", "throwaway"]["FLAGS"]
    assert job_record(cluster, running)["SHARE"][0][:3] == ["n1", "2", "2"]
    for request in (f"STARTJOB ARG={waiting} TASKLIST=n1*2", f"CANCELJOB ARG={running} TYPE=ADMIN",
                    f"SETNOTES EXT=1 ARG=1#note={waiting};REASON=x;"):
        assert ask(cluster, request).startswith("SC=-423 ")
    assert cluster.stop("wikibridge") == 0
    assert "error" not in cluster.log("wikibridge")
    assert not re.search("UPDATE_JOB|CREATE_RESERVATION|KILL_JOB", cluster.run("sdiag"))


def test_a_plugin_that_was_built_for_another_slurmctld_leaves_all_to_backfill(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, start=False)
    cluster.preload("other_record_sizes.c")
    cluster.start()
    cluster.wait_for_log("not built from the source of this slurmctld", "slurmctld")
    cluster.running("-t 60")
    cluster.submit("-n2 -t 60")
    cluster.running("-t 5")  # only backfill starts this one
    said = records(cluster)["cluster", "throwaway"]
    assert "readonly" in said["FLAGS"] and "built" in said["PROBLEM"]
    assert "built" in cluster.attempt("wikiquery doctor").stdout


def reconfigure_with(cluster, wiki_conf):
    bridges = cluster.log("wikibridge").count("serving wiki2")
    cluster.wiki_conf = wiki_conf
    cluster.configure()
    cluster.run("scontrol reconfigure")
    wait_for(lambda: cluster.log("wikibridge").count("serving wiki2") > bridges, "a new bridge")


def test_reconfiguring_rereads_wiki_conf(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False,
                           partitions=["batch Nodes=n1 Default=YES", "secret Nodes=n1"])
    shown, _ = cluster.submit(), cluster.submit("-p secret")
    reconfigure_with(cluster, f"AuthUsers={OTHER_USER} HidePartitionJobs=secret Prot=1")
    assert "unknown setting Prot; is it Port?" in cluster.log("wikibridge")
    wait_for(lambda: ask(cluster, "GETJOBS ARG=0:ALL", OTHER_USER).startswith(
        f"SC=0 ARG=1#{shown}:"), "the new settings to hold")


def test_a_restart_of_slurmctld_changes_no_request(make_cluster):
    cluster = make_cluster({f"n{i}": "CPUs=4" for i in range(4)}, scheduler=False)
    jobs = [cluster.submit(options) for options in ("-N2 -n6", "-N1-3", "-n9")]
    before = [request_of(cluster, job) for job in jobs]
    cluster.restart_slurmctld_with()
    assert [request_of(cluster, job) for job in jobs] == before


def test_a_hung_slurmctld_is_not_an_empty_cluster(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False)
    job = cluster.submit()
    with cluster.frozen("slurmctld"):
        assert ask(cluster, "INITIALIZE ARG=").startswith("SC=0 ")
        assert ask(cluster, "GETSTATE EXT=1").startswith("SC=-140 ")
    wait_for(lambda: ask(cluster, "GETSTATE EXT=1").startswith("SC=0 "), "the bridge to recover")
    start(cluster, job, "n1")
    cluster.kill("slurmctld")
    wait_for(lambda: not cluster.listens(WIKI_PORT), "the bridge to end with slurmctld")


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_plugin_leaks_nothing_across_reconfigures(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False)
    report = cluster.dir / "valgrind.out"
    cluster.stop("slurmctld")
    cluster.start_daemon("slurmctld", wrapper=[
        "valgrind", "--leak-check=full", "--show-leak-kinds=all", "--keep-debuginfo=yes",
        "--num-callers=4", "--child-silent-after-fork=yes", f"--log-file={report}"])
    for count in range(3):
        cluster.wait_for_bridge()
        cluster.wait_for_idle_nodes()
        job = cluster.submit()
        start(cluster, job, "n1")
        cluster.cancel()
        cluster.restart("wikibridge")
        reconfigure(cluster)
    cluster.kill("slurmctld", signal.SIGTERM)
    findings = re.split(r"==\d+== \n", report.read_text())
    assert any("LEAK SUMMARY" in finding for finding in findings)
    ours = [finding for finding in findings if "definitely lost" in finding
            and re.search(r"sched_wiki2\.|job_watch\.c|orders\.c", finding)]
    assert ours == []
