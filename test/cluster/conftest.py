"""Fixtures that give a test its own real Slurm. See Cluster in cluster.py for the arguments.

    def test_something(make_cluster):
        cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=4"}, policy="BACKFILLPOLICY NONE")
        assert cluster.task_map("-n6") == {"n1": 2, "n2": 4}
"""
import contextlib
import os
import re
import shutil
import signal

import pytest

from cluster import CONTROLLER_HOSTS, Cluster

_live_clusters = []
_failed_clusters = set()


def pytest_addoption(parser):
    parser.addoption("--prefix", default=os.environ.get("WIKISCHED_PREFIX"),
                     help="where wikisched is installed (default: $WIKISCHED_PREFIX)")
    parser.addoption("--slurm", metavar="PREFIX",
                     help="the Slurm that the bridge was built for, if not the system's")
    parser.addoption("--stock-slurm", metavar="PREFIX",
                     help="a Slurm up to 16.05, for the tests of its own sched/wiki2")
    parser.addoption("--slurm-1-1", metavar="PREFIX",
                     help="a Slurm 1.1.19 that was built with --enable-multiple-slurmd")
    parser.addoption("--long", action="store_true", help="run the long forms of tests too")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long")
    config.addinivalue_line("markers", "torque: needs the system Slurm's Torque wrappers")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("long"):
        pytest.skip("a long test: give --long")
    if item.get_closest_marker("torque") and item.config.getoption("slurm"):
        pytest.skip("the Torque wrappers belong to the system's Slurm")
    if item.get_closest_marker("torque") and not shutil.which("qsub"):
        pytest.skip("needs Slurm's Torque wrappers (Debian: slurm-wlm-torque)")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A failed test shows the end of its clusters' logs, and their folders are kept."""
    report = (yield).get_result()
    for cluster in _live_clusters if report.failed else ():
        _failed_clusters.add(cluster)
        for name in ("slurmdbd", "slurmctld", "backup", "wikisched"):
            if tail := "\n".join(cluster.log(name).splitlines()[-25:]):
                report.sections.append((f"{name} in {cluster.dir}", tail))


@pytest.fixture(scope="session")
def prefix(pytestconfig):
    if not pytestconfig.getoption("prefix"):
        pytest.exit("say where wikisched is installed: --prefix=DIR", 2)
    return os.path.abspath(pytestconfig.getoption("prefix"))


def _without_slurms_own_crashes(log):
    """slurmctld frees its data at exit while threads that send to nodes may still use it. It does
    so under any scheduler, so a report from then counts only if it names our code."""
    goes_on = "slurmctld version|Running as primary|in background mode"
    return re.sub(rf"Terminate signal(?:(?!{goes_on}|runtime error|ended with|ERROR: ).)*"
                  r"ERROR: AddressSanitizer(?:(?!wikibridge|sched_wiki2).)*?ABORTING", "", log,
                  flags=re.DOTALL)


def _close(cluster):
    logs = "".join(_without_slurms_own_crashes(cluster.log(name))
                   for name in (*CONTROLLER_HOSTS, "wikibridge", "wikisched", "standby"))
    for name, process in cluster.daemons.items():
        if name in CONTROLLER_HOSTS and process.poll() in (-signal.SIGABRT, -signal.SIGSEGV):
            logs += f"\n{name} ended with signal {-process.returncode}"
    finding = re.search(r"ERROR: \w+Sanitizer.*|\S+: runtime error: .*"
                        r"|(wikibridge|slurmctld|backup) ended with signal (6|11)\b", logs)
    if not finding and not cluster.may_shift_maps:
        finding = re.search(r"job \S+ .*(differs from the plan|its tasks in another way)", logs)
    _live_clusters.remove(cluster)
    cluster.close(keep_folder=bool(finding) or cluster in _failed_clusters)
    assert not finding, f"{finding[0]} (logs in {cluster.dir})"


def _cluster_maker(config, prefix):
    if os.geteuid() != 0:
        pytest.skip("a throwaway cluster needs root")

    def make(nodes=None, *, stock=False, start=True, **keywords):
        slurm = config.getoption("stock_slurm" if stock else "slurm")
        if stock and not slurm:
            pytest.skip("needs a Slurm with its own sched/wiki2: give --stock-slurm")
        if keywords.get("accounting") is not None and not all(
                shutil.which(program, path=f"{slurm}/sbin:/usr/sbin:/usr/bin")
                for program in ("slurmdbd", "mariadbd", "mariadb")):
            pytest.skip("needs slurmdbd and MariaDB: run contrib/install-packages test")
        cluster = Cluster(prefix, nodes, slurm_prefix=slurm and os.path.abspath(slurm),
                          stock=stock, **keywords)
        _live_clusters.append(cluster)
        cleanup.callback(_close, cluster)
        try:
            return cluster.start() if start else cluster
        except AssertionError:
            if "allowed number of columns (=0)" in cluster.log("slurmdbd"):
                pytest.skip("slurmdbd does not run with this libmariadb; see contrib/in-debian13")
            raise

    with contextlib.ExitStack() as cleanup:
        yield make


@pytest.fixture
def make_cluster(pytestconfig, prefix):
    """Makes clusters that end with the test."""
    yield from _cluster_maker(pytestconfig, prefix)


@pytest.fixture(scope="module")
def make_shared_cluster(pytestconfig, prefix):
    """The same, for a module-scoped fixture."""
    yield from _cluster_maker(pytestconfig, prefix)
