"""Benchmarks on the seeded workloads of workload.c, at sizes that no test cluster reaches."""
import contextlib
import json
import signal
import statistics
import subprocess
import time

from cluster import CONTROL_PORT, WIKI_PORT
from measure import cpu_seconds, duration, heading, peak_mb, row, running_cluster, seconds_taken

SMALL = {"nodes": 1000, "jobs": 3000, "reservations": 100}
LARGE = {"nodes": 10000, "jobs": 100000, "reservations": 1000}
HUGE = {**LARGE, "jobs": 1000000}
STATES = {"full": {}, "empty": {"empty": None}}
EXTREMES = {
    "a job of 10,000 nodes": {"giant-nodes": 10000},
    "a job of 1,000,000 tasks": {"giant-tasks": 1000000},
    "50,000 users": {"users": 50000},
    "Slurm's order and depth": {"by-slurm": None},
    "Slurm's preemption of 5% of the jobs": {"preemptable-percent": 5},
}
COSTLY_POLICIES = {
    "SINGLEUSER": "NODEACCESSPOLICY SINGLEUSER",
    "250 node sets": "NODESETPOLICY ONEOF\nNODESETDELAY 1:00:00\nNODESETLIST "
                     + " ".join(f"rack{number}" for number in range(250)),
}
CLIENTS, CLIENT_SECONDS = 200, 8
PATIENCE_SECONDS = 300


def options(workload):
    return [f"--{name}" if value is None else f"--{name}={value}"
            for name, value in workload.items()]


def plan(program, workload, passes=1):
    workload = dict(workload)
    policy = workload.pop("policy", "")
    return json.loads(subprocess.check_output([program, *options(workload), str(passes), policy]))


def planner(setup):
    """The planner alone, in CPU time"""
    heading("Nodes", "Waiting", "Reservations", "Cluster", "Running", "Starts", "Plan", "Check",
            "Explanation")
    cases = [(size, state, more) for size in (SMALL, LARGE, HUGE) for state, more in STATES.items()]
    cases += [(LARGE, f"{state}, {name}", {**more, **extreme})
              for name, extreme in EXTREMES.items() for state, more in STATES.items()]
    cases += [(LARGE, f"{state}, {name}", {**more, "policy": policy})
              for name, policy in COSTLY_POLICIES.items() for state, more in STATES.items()]
    for size, state, more in cases:
        figures = plan(setup.programs / "planner", {**size, **more}, 1 if size is HUGE else 3)
        assert figures["last_job"] == "placed" or not any("giant" in name for name in more)
        row(*size.values(), state, figures["running"], figures["starts"],
            *(duration(figures[f"{stage}_seconds"]) for stage in ("plan", "check", "explain")))


def limits(setup):
    """The planner and the checker with 10,000 associations, in CPU time"""
    heading("Users with jobs", "Cluster", "Limits", "Waiting at a limit", "Starts", "Without",
            "With", "Ratio")
    for users in (2000, 9000):
        for state, more in STATES.items():
            site = {**LARGE, **more, "users": users}
            kinds = {"none": site, "loose": {**site, "associations": 10000},
                     "tight": {**site, "associations": 10000, "tight-limits": 1}}
            # Taking turns spreads any load on the machine over all three.
            runs = [{name: plan(setup.programs / "planner", workload, 2)
                     for name, workload in kinds.items()} for _ in range(3)]
            seconds = {name: min(run[name]["plan_seconds"] + run[name]["check_seconds"]
                                 for run in runs) for name in kinds}
            for name in ("loose", "tight"):
                figures = runs[0][name]
                row(users, state, name,
                    sum(figures["reasons"].get(code, 0) for code in ("limit", "job_limit")),
                    figures["starts"], duration(seconds["none"]), duration(seconds[name]),
                    f"{seconds[name] / seconds['none']:.2f}")


def naive(setup):
    """The planner beside one with no index and no cache, in CPU time"""
    heading("Nodes", "Waiting", "Reservations", "Cluster", "Plan", "Naive plan", "The plans")
    for size in (SMALL, LARGE):
        for state, more in STATES.items():
            fast, slow = (plan(setup.programs / name, {**size, **more})
                          for name in ("planner", "naive_planner"))
            row(*size.values(), state, duration(fast["plan_seconds"]),
                duration(slow["plan_seconds"]),
                "are equal" if fast["digest"] == slow["digest"] else "DIFFER")
            assert fast["digest"] == slow["digest"]


@contextlib.contextmanager
def daemon_on_mock(setup, workload):
    """On an empty cluster it runs in shadow mode, or the cluster would not stay empty."""
    with running_cluster(setup, {"n1": "CPUs=1"}, wiki2=False, scheduler=False) as cluster:
        bridge = cluster.spawn([setup.programs / "bridge", *options(workload), WIKI_PORT,
                                cluster.dir / "munge.sock"], stdout=subprocess.PIPE, text=True,
                               env={"START_DELAYS": str(cluster.dir / "start-delays")})
        mode = "TEST" if "empty" in workload else "NORMAL"
        cluster.write_policy(bridge.stdout.read() + f"SERVERMODE {mode}\nRMPOLLINTERVAL 1\n")
        cluster.start_daemon("wikisched", wait=False)
        yield cluster, bridge


def after_pass(cluster, number):
    """The passes that the daemon has made, and its CPU time, once it has made that many."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.2)
        status = cluster.attempt("wikiquery status --json")
        if status.returncode == 0 and (passes := json.loads(status.stdout)["passes"]) >= number:
            return passes, cpu_seconds(cluster.pid("wikisched"))
    raise TimeoutError(f"no pass number {number}:\n{cluster.log()[-2000:]}")


def daemon(setup):
    """The daemon against a mock bridge, in CPU time"""
    heading("Nodes", "Waiting", "Reservations", "Cluster", "Start-up and first pass", "Later pass",
            "Peak memory", "After a full reread")
    for size in (SMALL, LARGE, HUGE):
        for state, more in STATES.items():
            with daemon_on_mock(setup, {**size, **more}) as (cluster, bridge):
                passes = 3 if size is HUGE else 10
                first, first_cpu = after_pass(cluster, 1)
                last, last_cpu = after_pass(cluster, first + passes)
                usual_peak = peak_mb(cluster.pid("wikisched"))
                bridge.send_signal(signal.SIGHUP)
                after_pass(cluster, last + passes)
                row(*size.values(), state, duration(first_cpu),
                    duration((last_cpu - first_cpu) / (last - first)), f"{usual_peak:,} MB",
                    f"{max(usual_peak, peak_mb(cluster.pid('wikisched'))):,} MB")


def queries(setup):
    """Questions about waiting jobs, with 200 clients asking and a pass every second"""
    heading("Asked by", "Median", "99th percentile", "Longest")
    with daemon_on_mock(setup, LARGE) as (cluster, _):
        after_pass(cluster, 1)
        last = cluster.query("status")["last_pass"]["jobs"]
        first = last - LARGE["jobs"] + 1
        crowd = cluster.spawn([setup.programs / "clients", CONTROL_PORT, cluster.dir / "munge.sock",
                               CLIENTS, CLIENT_SECONDS, first, last], stdout=subprocess.PIPE)
        waits = []
        while crowd.poll() is None:
            job = first + 997 * len(waits) % LARGE["jobs"]
            waits.append(seconds_taken(lambda: cluster.run(f"wikiquery job {job}")))
            time.sleep(0.05)
        row("the 200 clients", *(duration(ms / 1000) for ms in json.load(crowd.stdout).values()))
        row("`wikiquery job`, start to exit", duration(statistics.median(waits)),
            duration(sorted(waits)[len(waits) * 99 // 100]), duration(max(waits)))
