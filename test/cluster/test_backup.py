"""A backup slurmctld on another host takes over and hands back, with no setting for wikisched."""
import signal

import pytest


def start_a_job(cluster):
    """No regular poll falls within a test, so the daemon must have been told of the job."""
    job = cluster.running()
    cluster.wait_for_log(f"job {job} started on")
    return job


@pytest.mark.parametrize("number, scheduler_host", [(signal.SIGKILL, "primary"),
                                                    (signal.SIGTERM, None)],
                         ids=["killed", "stopped"])
def test_jobs_start_after_the_takeover_and_the_hand_back(make_cluster, number, scheduler_host):
    # On a host of its own, the daemon needs the name of one controller, as it does with no backup.
    policy = "RMPOLLINTERVAL 1:00:00\n" + ("" if scheduler_host else "RMCFG[slurm] HOST=primary")
    cluster = make_cluster({"n1": "CPUs=8"}, backup=True, scheduler_host=scheduler_host,
                           policy=policy)
    jobs = [start_a_job(cluster)]
    cluster.wait_for_saved_state()

    cluster.kill("slurmctld", number)
    cluster.wait_for_control("backup")
    jobs += [start_a_job(cluster), start_a_job(cluster)]
    cluster.restart("wikisched")
    jobs.append(start_a_job(cluster))

    cluster.start_daemon("slurmctld")
    cluster.wait_for_control("slurmctld")
    jobs += [start_a_job(cluster), start_a_job(cluster)]
    assert cluster.queue() == dict.fromkeys(jobs, "RUNNING")
