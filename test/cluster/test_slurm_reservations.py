"""Slurm's own reservations, --time-min, --deadline and licenses with |."""
import time

import pytest

from cluster import OTHER_USER, THIRD_USER, wait_for

OWNER, STRANGER = THIRD_USER, OTHER_USER


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster(
        {"n1": "CPUs=1", "n2": "CPUs=1", "n3": "CPUs=1"},
        partitions=["batch Nodes=n[1-3] Default=YES MaxTime=2-0"],
        licenses="a:1,b:1", settings={"PreemptType": "preempt/partition_prio",
                                      "PreemptMode": "CANCEL"})


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    for name in shared.reservations():
        wait_for(lambda name=name: shared.succeeds(f"scontrol delete res {name}"), "its jobs to go")
    wait_for(lambda: not shared.query("reservations")["reservations"], "the reservations to go")
    shared.assert_planned_alone()


def reserve(cluster, name, words, start="now", minutes=600):
    owner = "" if "Groups=" in words else f"Users={OWNER}"
    cluster.run(f"scontrol create res Reservation={name} StartTime={start} Duration={minutes} "
                f"{owner} {words}")
    return wait_for(lambda: [row for row in cluster.query("reservations")["reservations"]
                             if row["name"] == name], "the reservation to be seen")


def promise(cluster, job):
    start = wait_for(lambda: cluster.query(f"job {job}")["start"], f"a start for job {job}")
    assert start["promised"]
    return start["time"]


def test_a_job_runs_in_any_of_the_reservations_that_it_names(cluster):
    reserve(cluster, "one", "Nodes=n1")
    reserve(cluster, "two", "Nodes=n2")
    jobs = [cluster.running("--reservation=one,two", user=OWNER) for _ in range(2)]
    assert sorted(cluster.field(job, "%N") for job in jobs) == ["n1", "n2"]
    third = cluster.submit("--reservation=one,two", user=OWNER)
    assert promise(cluster, third) > time.time() + 300
    cluster.cancel(jobs[1])
    cluster.wait_for_state(third, "RUNNING")


@pytest.mark.parametrize("access", ["", f"Groups={OWNER}"])
def test_a_magnetic_reservation_attracts_only_its_users(cluster, access):
    reserve(cluster, "pull", f"Nodes=n3 Flags=MAGNETIC {access}")
    stranger = cluster.submit("-w n3", user=STRANGER)
    assert cluster.query(f"job {stranger}")["reason"]["code"] == "reservation"
    inside, outside = (cluster.running(user=OWNER) for _ in range(2))
    assert cluster.field(inside, "%N %v") == "n3 pull"
    assert cluster.field(outside, "%v") == "(null)"


def test_flex_reaches_outside_and_any_nodes_keeps_to_its_time(cluster):
    reserve(cluster, "flex", "Nodes=n1 Flags=FLEX")
    later = reserve(cluster, "later", "Licenses=a:1 Flags=ANY_NODES", start="now+1hour")
    assert "n1" in cluster.nodes_of(cluster.running("--reservation=flex -N2", user=OWNER))
    job = cluster.submit("--reservation=later -L a", user=OWNER)
    assert promise(cluster, job) == later[0]["start_time"]


def test_no_promise_falls_into_a_later_period(cluster):
    periods = reserve(cluster, "daily", "Nodes=n1 Flags=DAILY", minutes=60)
    cluster.running("--reservation=daily -t 20:00:00", user=OWNER)
    assert promise(cluster, cluster.submit("-w n1 -t 6:00:00")) == periods[1]["end_time"]
    guest = cluster.submit("--reservation=daily", user=OWNER)
    assert promise(cluster, guest) == periods[1]["start_time"]


def test_a_job_in_a_reservation_stays_out_of_maintenance(cluster):
    reserve(cluster, "own", "Nodes=n1")
    works = reserve(cluster, "works", "Nodes=n1 Flags=MAINT", start="now+1hour", minutes=30)
    job = cluster.submit("--reservation=own -t 120", user=OWNER)
    assert promise(cluster, job) == works[0]["end_time"]


def test_a_job_that_borrows_a_reservation_gives_way_to_its_owner(cluster):
    reserve(cluster, "lent", "Nodes=n1 MaxStartDelay=1")
    slow = cluster.submit("-w n1 --signal=R:CONT@61")
    borrower = cluster.running("-w n1 --signal=R:CONT@1")
    assert cluster.state(slow) == "PENDING"
    cluster.running("--reservation=lent", user=OWNER)
    assert cluster.state(borrower) == "PREEMPTED"


def test_gres_in_a_reservation_are_kept_for_its_jobs(shared, make_cluster):
    if shared.slurm_version() < (23, 11):
        pytest.skip("GRES in reservations came with Slurm 23.11")
    # Only a GRES that slurmdbd tracks can be reserved.
    cluster = make_cluster({"g1": "Sockets=2 CoresPerSocket=2 Gres=gpu:2"},
                           partitions=["gpu Nodes=g1"], accounting=[], start=False,
                           settings={"AccountingStorageTRES": "gres/gpu",
                                     "AccountingStorageEnforce": None})
    # Slurm may reserve all the cores that a GPU is bound to.
    cluster.bind_gpus("0-1", "2-3")
    cluster.start()
    kept = reserve(cluster, "kept", "Nodes=g1 PartitionName=gpu TRES=gres/gpu=1")
    cluster.running("-p gpu --gres=gpu:1")
    second = cluster.submit("-p gpu --gres=gpu:1 -t 5")
    assert time.time() + 300 < promise(cluster, second) < kept[0]["end_time"]
    cluster.running("-p gpu --gres=gpu:1 --reservation=kept", user=OWNER)
    assert cluster.state(second) == "PENDING"
    cluster.assert_planned_alone()


def test_time_min_fills_the_gap(cluster):
    works = reserve(cluster, "works", "Nodes=n[1-2] Flags=MAINT", start="now+1hour")
    whole, cut = (cluster.running("-t 5-0 --time-min=10") for _ in range(2))
    assert cluster.field(whole, "%N %l") == "n3 2-00:00:00"
    end = int(cluster.run(f"squeue -h -j {cut} -o %e", env={"SLURM_TIME_FORMAT": "%s"}))
    assert works[0]["start_time"] - 120 < end <= works[0]["start_time"]
    assert promise(cluster, cluster.submit("-t 600 --time-min=61")) == works[0]["end_time"]


def test_no_start_is_promised_past_a_deadline(cluster):
    cluster.running("-N3 -t 60")
    late, in_time = (cluster.submit(f"-t 30 --deadline=now+{minutes}minutes")
                     for minutes in (80, 99))
    assert promise(cluster, in_time)
    answer = cluster.query(f"job {late}")
    assert not answer["promised_start_time"] and "deadline" in answer["reason"]["text"]
    assert cluster.query("try -t 30 --deadline=now+20minutes")["reason"]["code"] == "deadline"


def test_of_alternative_licenses_a_job_takes_one_that_is_not_spoken_for(cluster):
    if cluster.slurm_version() < (25, 5):
        pytest.skip("licenses with | came with Slurm 25.05")
    cluster.running("-w n1")
    assert promise(cluster, cluster.submit("-w n1 -L a"))
    job = cluster.running("-L a|b -t 60")
    assert cluster.show(job)["LicensesAlloc"] == "b:1"
    assert cluster.query(f"job {cluster.submit('-L b|a -t 60')}")["reason"]["code"] == "licenses"
