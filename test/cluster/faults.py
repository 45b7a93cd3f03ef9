"""Wrong clocks, and two daemons on hosts that fail."""
import contextlib
import glob
import json
import shutil
import signal

import pytest

from cluster import wait_for
from slurmconf import CONTROLLER_ADDRESSES

ON_TWO_HOSTS = "SERVERHOST primary\nSTANDBYHOST backup\n"
DAEMON_OF = {"primary": "wikisched", "standby": "standby"}


def faked_clock(offset_file):
    """A wrapper under which a program's wall clock is off by what the file says, such as "+2d"."""
    library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    if not library:
        pytest.skip("needs libfaketime")
    return ["env", f"LD_PRELOAD={library[0]}", f"FAKETIME_TIMESTAMP_FILE={offset_file}",
            "FAKETIME_NO_CACHE=1", "DONT_FAKE_MONOTONIC=1", "ASAN_OPTIONS=verify_asan_link_order=0"]


def usage_of(cluster, user):
    """In CPU-seconds."""
    return sum(row["usage"] for row in cluster.query("fairshare")["credentials"]
               if (row["kind"], row["name"]) == ("user", user))


def roles(cluster):
    """What a client on the first host finds; empty if no daemon is active."""
    return json.loads(cluster.attempt("wikiquery status --json").stdout or "{}").get("standby", {})


def active(cluster):
    """The name of the active daemon, for the methods of Cluster."""
    return DAEMON_OF[wait_for(lambda: roles(cluster), "a daemon to be active")["active"]]


def other_than(daemon):
    return "standby" if daemon == "wikisched" else "wikisched"


def wait_until_active(cluster, daemon):
    wait_for(lambda: active(cluster) == daemon, f"{daemon} to take over")


def wait_for_both(cluster):
    wait_for(lambda: roles(cluster).get("other_is_ready") and cluster.succeeds("wikiquery status"),
             "one daemon to schedule and the other to stand by")


def make_active(cluster, daemon):
    wait_for_both(cluster)
    if active(cluster) != daemon:
        cluster.stop(other_than(daemon))
        wait_until_active(cluster, daemon)
        cluster.start_daemon(other_than(daemon))
        wait_for_both(cluster)


@contextlib.contextmanager
def link_cut(cluster):
    """A context in which the two controllers' hosts drop each other's packets."""
    if not shutil.which("nft", path="/usr/sbin:/usr/bin"):
        pytest.skip("needs nftables")
    address = CONTROLLER_ADDRESSES["backup"]
    cluster.run("nft -f -", host="primary", input=f"""table ip cut {{
        chain in {{ type filter hook input priority 0; ip saddr {address} drop; }}
        chain out {{ type filter hook postrouting priority 0; ip daddr {address} drop; }}
    }}\n""")
    try:
        yield
    finally:
        cluster.run("nft delete table ip cut", host="primary")


@contextlib.contextmanager
def primary_host_down(cluster, slurmctld_signal=signal.SIGKILL):
    """A context in which that host runs nothing and answers no packet. Afterwards it boots."""
    cluster.kill("wikisched")
    if slurmctld_signal != signal.SIGKILL:
        cluster.kill("slurmctld", slurmctld_signal)
    cluster.run("ip link set eth0 down", host="primary")
    if slurmctld_signal == signal.SIGKILL:
        cluster.kill("slurmctld")
    try:
        yield
    finally:
        cluster.run("ip link set eth0 up", host="primary")
        cluster.start_daemon("slurmctld")
        cluster.wait_for_control("slurmctld")
        cluster.start_daemon("wikisched")
