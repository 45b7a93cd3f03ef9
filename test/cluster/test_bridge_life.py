"""The bridge through a cluster's life: going in, reconfiguring, watching only, and coming out."""
import re
import shutil
import signal

import pytest

from bridge_client import (ask, is_gated, job_record, let_slurm_schedule, records, request_of,
                           slurm_request_of, start, wait_for_gate)
from cluster import OTHER_USER, WIKI_PORT, wait_for

CRONTAB = "0 0 1 1 * true\n"


def reconfigure(cluster):
    """slurmctld drops a call that arrives meanwhile, and the bridge then refuses for a moment."""
    cluster.run("scontrol reconfigure")
    wait_for(lambda: ask(cluster, "GETSTATE EXT=1").startswith("SC=0 "), "the bridge to answer")


def restart_with(cluster, **attributes):
    cluster.stop("slurmctld")
    vars(cluster).update(attributes)
    cluster.configure()
    cluster.start_daemon("slurmctld")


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

    restart_with(cluster, wiki2=True)
    for job in (before, during, f"{array}_1", held):
        wait_for_gate(cluster, job)
    finish("before", before)
    cluster.start_daemon("wikisched")
    cluster.wait_for_state(during, "RUNNING")
    wait_for_gate(cluster, during)
    late = submit("late")
    cluster.stop("wikisched")

    restart_with(cluster, wiki2=False, licenses="wiki2:1,matlab:9")
    assert "Handed 4 jobs" in cluster.run("wikibridge --release-all")
    assert cluster.reservations() == []
    assert not any(is_gated(cluster, job) for job in cluster.queue())
    assert not slurm_request_of(cluster, late)["comment"]
    restart_with(cluster, licenses="matlab:9")
    assert cluster.field(held, "%r") == "JobHeldUser"
    cluster.run(f"scontrol release {held}")
    for name in ("during", "array", "held", "late"):
        (cluster.out / f"go-{name}").touch()
    wait_for(lambda: not cluster.queue(), "every job to end")
    assert sorted((cluster.out / "done").read_text().split()) == [
        "array1", "array2", "before", "during", "held", "late"]


def test_release_all_under_a_running_bridge(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=1"}, scheduler=False)
    first, second = cluster.submit("-n2 -w n1"), cluster.submit("-n2 -w n1")
    assert not cluster.succeeds("wikibridge --release-all", user=OTHER_USER)
    assert "still sched/wiki2" in cluster.run("wikibridge --release-all")
    later = cluster.submit()
    cluster.wait_for_state(first, "RUNNING")
    let_slurm_schedule(cluster, "n2")
    cluster.cancel(first)
    cluster.wait_for_state(second, "RUNNING")
    assert cluster.state(later) == "PENDING"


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


def test_a_wrong_slurm_conf_is_named(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False, settings={
        "JobSubmitPlugins": None, "Licenses": None, "SchedulerParameters": "sched_interval=-1"})
    problem = records(cluster)["cluster", "throwaway"]["PROBLEM"]
    for setting in ("JobSubmitPlugins", "Licenses", "disable_job_shrink", "sched_interval"):
        assert setting in problem
        cluster.wait_for_log(f"error: wikibridge: slurm.conf: .*{setting}", "wikibridge")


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


def test_scrontab_jobs_need_leave(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False,
                           settings={"ScronParameters": "enable"})
    if not shutil.which("scrontab", path=cluster.env["PATH"]):
        pytest.skip("this Slurm comes without scrontab")
    cluster.attempt("scrontab -", input=CRONTAB)
    assert "AllowCronJobs" in cluster.log("slurmctld") and not cluster.queue()
    reconfigure_with(cluster, "AllowCronJobs=yes")
    cluster.run("scrontab -", input=CRONTAB)
    assert len(cluster.queue()) == 1


def test_a_restart_of_slurmctld_changes_no_request(make_cluster):
    cluster = make_cluster({f"n{i}": "CPUs=4" for i in range(4)}, scheduler=False)
    jobs = [cluster.submit(options) for options in ("-N2 -n6", "-N1-3", "-n9")]
    before = [request_of(cluster, job) for job in jobs]
    cluster.restart("slurmctld", signal.SIGTERM)
    cluster.wait_for_bridge()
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
def test_the_plugins_leak_nothing_across_reconfigures(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, scheduler=False)
    report = cluster.dir / "valgrind.out"
    cluster.stop("slurmctld")
    cluster.start_daemon("slurmctld", wrapper=[
        "valgrind", "--leak-check=full", "--show-leak-kinds=all", "--keep-debuginfo=yes",
        "--num-callers=4", "--child-silent-after-fork=yes", f"--log-file={report}"])
    for count in range(3):
        cluster.wait_for_bridge()
        cluster.wait_for_idle_nodes()
        job = cluster.submit("-L wiki2:0")
        cluster.run(f"scontrol update JobId={job} Licenses=")
        start(cluster, job, "n1")
        cluster.cancel()
        cluster.restart("wikibridge")
        reconfigure(cluster)
    cluster.kill("slurmctld", signal.SIGTERM)
    findings = re.split(r"==\d+== \n", report.read_text())
    assert any("LEAK SUMMARY" in finding for finding in findings)
    # The licences that the hook hands over belong to the jobs, which slurmctld does not free.
    ours = [finding for finding in findings if re.search(r"_wiki2\.|gate\.c", finding)
            and not ("still reachable" in finding and "slurm_x" in finding)]
    assert ours == []
