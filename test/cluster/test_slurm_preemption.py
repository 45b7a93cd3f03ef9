"""Preemption by Slurm's own settings, with a real slurmdbd and no policy in wikisched.conf."""
import pytest

from bridge_client import ask, records, slurm_request_of, start
from cluster import OTHER_USER, THIRD_USER, wait_for
from preemption import reason, settle

QOS = {"requeued": "PreemptMode=requeue", "cancelled": "PreemptMode=cancel",
       "graced": "PreemptMode=requeue GraceTime=6", "lasting": "PreemptMode=cancel GraceTime=3000",
       "exempt": "PreemptMode=cancel PreemptExemptTime=00:00:08"}
SURVIVES_SIGTERM = "srun sh -c 'trap \": >warned-$SLURM_JOB_ID\" TERM; : >up-$SLURM_JOB_ID; " \
                   "while :; do sleep 0.2; done'"


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster(
        {"n1": "CPUs=4"}, settings={"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"},
        accounting=["add account lab", f"add user {OTHER_USER},{THIRD_USER} account=lab",
                    *(f"add qos {name} {options}" for name, options in QOS.items()),
                    f"add qos high Preempt={','.join(QOS)}",
                    f"add qos single Preempt={','.join(QOS)} MaxJobsPerUser=1",
                    f"modify account lab set qos+=high,single,{','.join(QOS)}"])


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


def victim(cluster, options):
    return cluster.running(options, user=THIRD_USER)


def stubborn_victim(cluster, options):
    job = cluster.running(options, script=SURVIVES_SIGTERM, user=THIRD_USER)
    wait_for((cluster.out / f"up-{job}").exists, "the victim's task to start")
    return job


def first_recorded_state(cluster, job):
    return cluster.run(f"sacct -nPXD -o state -j {job}").split()[:1]


def test_each_victim_gives_way_as_under_slurm_and_sacct_says_so(cluster):
    requeued, cancelled = victim(cluster, "-q requeued"), victim(cluster, "-q cancelled")
    no_requeue, bystander = victim(cluster, "-q requeued --no-requeue"), victim(cluster, "")
    cluster.running("-q high -n3", user=OTHER_USER)
    assert [cluster.state(job) for job in (requeued, cancelled, no_requeue, bystander)] == [
        "PENDING", "PREEMPTED", "PREEMPTED", "RUNNING"]
    for job in (requeued, cancelled, no_requeue):
        wait_for(lambda job=job: first_recorded_state(cluster, job) == ["PREEMPTED"],
                 f"sacct to show job {job} as preempted")


def test_the_fewest_victims_are_taken(cluster):
    small = [victim(cluster, "-q cancelled") for _ in range(2)]
    large = victim(cluster, "-q cancelled -n2")
    cluster.running("-q high -n2", user=OTHER_USER)
    assert [cluster.state(job) for job in (*small, large)] == ["RUNNING", "RUNNING", "PREEMPTED"]


def test_a_victim_is_warned_and_has_its_grace_time(cluster):
    job = stubborn_victim(cluster, "-q graced -n4")
    urgent = cluster.submit("-q high", user=OTHER_USER)
    wait_for((cluster.out / f"warned-{job}").exists, "the victim to get SIGTERM")
    warned = (cluster.out / f"warned-{job}").stat().st_mtime
    cluster.wait_for_state(urgent, "RUNNING")
    started = cluster.run(f"squeue -h -j {urgent} -o %S", env={"SLURM_TIME_FORMAT": "%s"})
    assert int(started) >= warned + 3
    assert cluster.state(job) == "PENDING"


def test_a_long_grace_time_holds_up_no_other_preemption_and_survives_a_restart(cluster):
    jobs = [stubborn_victim(cluster, "-q lasting") for _ in range(4)]
    urgent = [cluster.submit("-q high", user=OTHER_USER) for _ in range(2)]

    def warned():
        return [job for job in jobs if (cluster.out / f"warned-{job}").exists()]
    wait_for(lambda: len(warned()) >= 2, "two victims to be warned")
    cluster.restart("wikisched")
    settle(cluster)
    assert len(warned()) == 2
    assert [reason(cluster, job)["code"] for job in urgent] == ["preempting"] * 2
    cluster.cancel(*warned())
    for job in urgent:
        cluster.wait_for_state(job, "RUNNING")
    assert len(warned()) == 2


def test_a_job_is_exempt_for_its_exempt_time(cluster):
    job = victim(cluster, "-q exempt -n4")
    urgent = cluster.running("-q high", user=OTHER_USER)
    began, ended = (int(cluster.run(f"squeue -h -t all -j {each} -o %S",
                                    env={"SLURM_TIME_FORMAT": "%s"})) for each in (job, urgent))
    assert ended - began >= 8
    assert "could not" not in cluster.run(f"wikiquery job {urgent}")


def test_nobody_gives_way_to_a_job_at_its_limit(cluster):
    jobs = [victim(cluster, "-q cancelled -n2") for _ in range(2)]
    cluster.running("-q single -n2", user=OTHER_USER)
    waiting = cluster.submit("-q single -n2", user=OTHER_USER)
    settle(cluster)
    assert cluster.state(waiting) == "PENDING"
    assert sorted(cluster.state(job) for job in jobs) == ["PREEMPTED", "RUNNING"]


def test_a_higher_tier_suspends_and_requeues_in_one_go(make_cluster):
    cluster = make_cluster(
        {"n1": "CPUs=2"},
        partitions=["paused Nodes=ALL Default=YES OverSubscribe=FORCE:1",
                    "spare Nodes=ALL PreemptMode=REQUEUE",
                    "owners Nodes=ALL PriorityTier=2 PreemptMode=OFF OverSubscribe=FORCE:1"],
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "SUSPEND,GANG"})
    paused, spare = cluster.running(), cluster.running("-p spare")
    urgent = cluster.running("-p owners -n2")
    assert (cluster.state(paused), cluster.state(spare)) == ("SUSPENDED", "PENDING")
    cluster.cancel(urgent)
    cluster.wait_for_state(paused, "RUNNING")


def test_a_heterogeneous_job_gives_way_whole_and_the_youngest_goes_first(make_cluster):
    cluster = make_cluster(
        {"n1": "CPUs=1", "n2": "CPUs=1", "n3": "CPUs=1"},
        partitions=["spare Nodes=ALL Default=YES GraceTime=1", "owners Nodes=ALL PriorityTier=2"],
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "REQUEUE",
                  "SchedulerParameters": "preempt_youngest_first"})
    old = cluster.running("-w n1")
    wait_for(lambda: cluster.field(old, "%M") != "0:00", "the first job to be a second old")
    het = cluster.submit("-w n2 : -t 10 -w n3")

    def states():
        return [state for job, state in cluster.queue().items() if job.startswith(f"{het}+")]
    wait_for(lambda: states() == ["RUNNING"] * 2, "the heterogeneous job to run")
    urgent = cluster.running("-p owners -x n2")
    wait_for(lambda: states() == ["PENDING"] * 2, "both components to be requeued")
    assert (cluster.state(old), cluster.nodes_of(urgent)) == ("RUNNING", ["n3"])
    cluster.cancel(urgent)
    # slurmd refuses a job in the second in which it has ended that job's last run.
    cluster.run(f"scontrol update job={het} StartTime=now+2")
    wait_for(lambda: states() == ["RUNNING"] * 2, "the heterogeneous job to run again")


def test_slurm_confirms_only_if_nothing_but_the_victims_is_in_the_way(make_cluster):
    """Under wikisched's own policy too, where Slurm has no PreemptType."""
    cluster = make_cluster({"n1": "CPUs=2 Gres=gpu:1", "n2": "CPUs=1"}, scheduler=False,
                           licenses="tool:1")
    first, second = cluster.submit("--gres=gpu:1"), cluster.submit("-t 1 -L tool")
    start(cluster, first, "n1")
    start(cluster, second, "n1")

    def confirms(options, tasks, *victims):
        job = cluster.submit(options)
        wait_for(lambda: ("job", job) in records(cluster), "the bridge to know the job")
        request = slurm_request_of(cluster, job)
        reply = ask(cluster, f"PREEMPT EXT=1 ARG=1#preemption={job};SHARE=n1|{tasks}|{tasks}|||;"
                             f"VICTIMS={','.join(victims)};")
        assert (cluster.state(job), slurm_request_of(cluster, job)) == ("PENDING", request)
        return reply.startswith("SC=0 ")

    ends = [cluster.field(job, "%e") for job in (first, second)]
    assert confirms("-n2", 2, first, second)
    assert not confirms("-n2", 2, first)
    assert confirms("--gres=gpu:1", 1, first)
    assert not confirms("--gres=gpu:1", 1, second)
    assert not confirms("-L tool", 1, first)
    assert not confirms("--hold", 1, first)
    assert not confirms("-x n1", 1, first)
    assert [cluster.field(job, "%e") for job in (first, second)] == ends
    cluster.run(f"scontrol create reservation ReservationName=works Nodes=n1 Users={OTHER_USER} "
                "StartTime=now+20minutes Duration=60")
    assert confirms("-t 5", 1, first)
    assert not confirms("-t 60", 1, first)
    assert cluster.state(first) == "RUNNING"
