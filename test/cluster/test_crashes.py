"""A daemon is killed at each step of a preemption, and everything still comes out right."""
import signal
import threading
from pathlib import Path

import pytest

from cluster import DEADLINE_SECONDS, wait_for
from preemption import PARTITIONS, preempting_policy
from proxy import PROXY_POLICY, proxied

COMMANDS = {"SUSPEND": "SUSPENDJOB", "REQUEUE": "REQUEUEJOB", "CANCEL": "CANCELJOB"}
FATES = {"SUSPEND": "SUSPENDED", "REQUEUE": "PENDING", "CANCEL": "CANCELLED"}
REQUEST_FIELDS = ("ReqNodeList", "NumNodes", "NumTasks", "Partition", "TimeLimit")


def cases(all_of_them):
    """Each command, killed before it arrives, before its answer does, or while it is delayed."""
    for method, command in COMMANDS.items():
        steps = [(command, 1), (command, 2), ("STARTJOBS", 1)]
        steps += [("RESUMEJOB", 1), ("RESUMEJOB", 2)] if method == "SUSPEND" else []
        for daemon in ("wikisched", "wikibridge", "slurmctld"):
            for step in steps:
                for moment in ("before", "after", "late"):
                    quick = (method == "SUSPEND" and daemon == "wikisched" and moment == "after"
                             or (daemon, step, moment) == ("wikisched", (command, 2), "before")
                             or (method, step, moment) == ("SUSPEND", ("STARTJOBS", 1), "late"))
                    if quick or all_of_them:
                        yield method, daemon, *step, moment


def pytest_generate_tests(metafunc):
    """--long runs every case."""
    if "moment" in metafunc.fixturenames:
        metafunc.parametrize("method, daemon, command, nth, moment",
                             cases(metafunc.config.getoption("long")))


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    with proxied(make_shared_cluster, {f"n{i}": "CPUs=4" for i in (1, 2, 3)},
                 partitions=PARTITIONS) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    yield shared
    shared.proxy.mend()
    shared.cancel()


class Crash:
    """Stops the nth request of a kind at the given moment, until the daemon has been replaced."""

    def __init__(self, cluster, command, nth, moment):
        self._cluster, self._left, self._moment = cluster, nth, moment
        self._reached, self._over = threading.Event(), threading.Event()
        cluster.proxy.spoil(command, self._intercept)

    def _intercept(self, exchange):
        self._left -= 1
        if self._left:
            return exchange.relay()
        if self._moment == "after":
            exchange.ask_slurm()
        self._reached.set()
        self._over.wait(DEADLINE_SECONDS)
        if self._moment == "late":
            exchange.ask_slurm()

    def kill(self, daemon, number):
        assert self._reached.wait(DEADLINE_SECONDS), "the step never came"
        self._cluster.restart(daemon, number)
        self._cluster.wait_for_bridge()
        self._over.set()


def submit_counted(cluster, options):
    return cluster.submit(options, "echo >>$SLURM_JOB_ID.runs; exec sleep 3600")


def runs(cluster, job):
    path = cluster.out / f"{job}.runs"
    return len(path.read_text()) if path.exists() else 0


def request_of(cluster, job):
    shown = cluster.show(job)
    return {field: shown[field].split("-")[0] for field in REQUEST_FIELDS}


def start_victims(cluster, method):
    cluster.write_policy(PROXY_POLICY + preempting_policy(method))
    cluster.run("wikictl reload")
    victims = [submit_counted(cluster, f"-N1 -n4 -w {node}") for node in ("n1", "n2")]
    wait_for(lambda: all(runs(cluster, job) for job in victims), "the victims to run")
    return victims


def wait_for_all(cluster, jobs, state):
    for job in jobs:
        cluster.wait_for_state(job, state)


def test_a_kill_at_any_step(cluster, method, daemon, command, nth, moment):
    # SIGKILL would make slurmctld itself forget its last few seconds; see the next test.
    number = signal.SIGTERM if daemon == "slurmctld" else signal.SIGKILL
    victims = start_victims(cluster, method)
    requests = [request_of(cluster, job) for job in victims]
    crash = Crash(cluster, command, nth, moment)

    urgent = submit_counted(cluster, "-p urgent -N3 -n8")
    if command != "RESUMEJOB":
        crash.kill(daemon, number)
    wait_for(lambda: runs(cluster, urgent), "the urgent job to run")
    wait_for_all(cluster, victims, FATES[method])
    assert [len(cpus) for cpus in cluster.cpus_of(urgent).values()] == [3, 3, 2]

    cluster.cancel(urgent)
    if command == "RESUMEJOB":
        crash.kill(daemon, number)
    if method == "SUSPEND":
        wait_for_all(cluster, victims, "RUNNING")
    if method == "REQUEUE":
        assert [request_of(cluster, job) for job in victims] == requests
    assert [runs(cluster, job) for job in (*victims, urgent)] == [1, 1, 1]
    assert "was started by Slurm" not in cluster.log(), "a job started past the scheduler"
    assert "job overflow" not in cluster.log("slurmctld"), "Slurm gave a core to two jobs"


@pytest.mark.long
def test_a_resume_that_slurmctld_forgets_is_sent_again(cluster):
    victims = start_victims(cluster, "SUSPEND")
    urgent = cluster.running("-p urgent -N3 -n12")
    cluster.wait_for_saved_state()
    cluster.cancel(urgent)
    wait_for_all(cluster, victims, "RUNNING")

    cluster.restart("slurmctld", signal.SIGKILL)
    assert cluster.state(victims[0]) == "SUSPENDED", "slurmctld saved its state sooner than usual"
    cluster.cancel(urgent)
    wait_for_all(cluster, victims, "RUNNING")


@pytest.mark.long
def test_a_suspension_that_slurmctld_forgets_is_made_again_and_ended(cluster):
    def process_states():
        pids = cluster.sandbox.pids("sleep")
        states = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] for pid in pids
                  if Path(f"/proc/{pid}/cmdline").read_bytes() == b"sleep\x003600\0"]
        return "".join(states)

    victims = start_victims(cluster, "SUSPEND")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: None)
    cluster.wait_for_saved_state()
    cluster.submit("-p urgent -N3 -n12")
    wait_for_all(cluster, victims, "SUSPENDED")
    cluster.restart("slurmctld", signal.SIGKILL)
    cluster.proxy.mend()
    for job in victims:
        cluster.wait_for_log(f"job {job} is being suspended again(.|\n)*job {job} resumed")
    wait_for(lambda: process_states() == "SS", "the victims' processes to go on")
    assert [cluster.state(job) for job in victims] == ["RUNNING"] * 2


def test_victims_resume_if_the_preemptor_goes_while_the_daemon_is_down(cluster):
    victims = start_victims(cluster, "SUSPEND")
    cluster.proxy.spoil("STARTJOBS", lambda exchange: None)
    urgent = cluster.submit("-p urgent -N3 -n12")
    wait_for_all(cluster, victims, "SUSPENDED")
    cluster.kill("wikisched")
    cluster.cancel(urgent)
    cluster.start_daemon("wikisched")
    wait_for_all(cluster, victims, "RUNNING")
