"""Limits, reservations and fairshare decide what a real Slurm runs."""
from cluster import OTHER_USER, wait_for


def wait_for_reason(cluster, job, code):
    """Returns the daemon's whole account of the job."""
    def account():
        found = cluster.succeeds(f"wikiquery job {job}") and cluster.query(f"job {job}")
        return found if found and (found.get("reason") or {}).get("code") == code else None
    return wait_for(account, f"job {job} to wait for {code}")


def test_a_limit_holds_back_only_its_own_user(make_cluster):
    cluster = make_cluster({"n1": "CPUs=8"}, policy="USERCFG[DEFAULT] MAXPROC=3")
    first = cluster.running("-n2")
    second = cluster.submit("-n2")
    assert "MAXPROC" in wait_for_reason(cluster, second, "limit")["reason"]["text"]
    cluster.running("-n3", user=OTHER_USER)
    small = cluster.running("-n1")
    assert cluster.state(second) == "PENDING"
    cluster.cancel(first)
    cluster.wait_for_state(second, "RUNNING")
    assert cluster.state(small) == "RUNNING"


def test_maintenance_admits_only_jobs_that_end_before_it(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2", "n2": "CPUs=2"})
    cluster.run("wikictl reserve maint --nodes n[1-2] --start +1:00:00 --duration 2:00:00")
    too_long = cluster.submit("-t 90")
    account = wait_for_reason(cluster, too_long, "reservation")
    assert "maint" in account["reason"]["text"] and account["start"]["promised"]
    cluster.running("-t 50")
    assert cluster.state(too_long) == "PENDING"
    cluster.run("wikictl unreserve maint")
    cluster.wait_for_state(too_long, "RUNNING")


def test_a_standing_reservation_keeps_its_node_for_its_users(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1", "n2": "CPUs=1"},
                           policy=f"SRCFG[team] PERIOD=INFINITY HOSTLIST=n2 USERLIST={OTHER_USER}")
    assert cluster.nodes_of(cluster.running()) == ["n1"]
    outsider = cluster.submit()
    wait_for_reason(cluster, outsider, "reservation")
    assert cluster.nodes_of(cluster.running(user=OTHER_USER)) == ["n2"]
    assert cluster.state(outsider) == "PENDING"


def test_slurms_own_reservation_takes_only_jobs_that_name_it(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4", "n2": "CPUs=4", "n3": "CPUs=1"})
    # The plugin pauses after it has reported a change, so the job may be seen before the next one.
    cluster.run("scontrol update PartitionName=batch State=UP")
    cluster.run("scontrol create reservation ReservationName=course Nodes=n[1-2] Users=root"
                " StartTime=now Duration=60")
    outsider = cluster.submit("-n2")
    wait_for_reason(cluster, outsider, "reservation")
    assert cluster.task_map("--reservation=course -N2 -n6") == {"n1": 3, "n2": 3}
    assert cluster.task_map("--reservation=course -N2 -n5") == {"n1": 3, "n2": 2}
    assert cluster.state(outsider) == "PENDING"
    cluster.run("scontrol delete ReservationName=course")
    cluster.wait_for_state(outsider, "RUNNING")


def test_the_user_who_has_used_less_goes_first(make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"},
                           policy="FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nRMPOLLINTERVAL 1\n"
                                  "USERCFG[DEFAULT] FSTARGET=50")
    running = cluster.running("-n2")
    heavy = cluster.submit("-n2")
    light = cluster.submit("-n2", user=OTHER_USER)
    wait_for(lambda: (wait_for_reason(cluster, light, "resources")["start"] or {}).get("promised"),
             "the promise to pass to the light user")
    cluster.cancel(running)
    cluster.wait_for_state(light, "RUNNING")
    assert cluster.state(heavy) == "PENDING"
