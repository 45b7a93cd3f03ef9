"""wikisched in front of the sched/wiki2 of Slurm 1.1.19. These need --slurm-1-1."""
import os
import socket

import pytest

import slurmconf
from cluster import Cluster, wait_for
from preemption import preempting_policy, reason

NODES = ("n1", "n2", "n3")


def slurm_conf(folder):
    """That release signs its jobs with an RSA key."""
    return f"""ControlMachine={socket.gethostname().split(".")[0]}
ControlAddr=127.0.0.1
AuthType=auth/none
SlurmctldPort={slurmconf.SLURMCTLD_PORT}
JobCredentialPrivateKey={folder}/job.key
JobCredentialPublicCertificate={folder}/job.pem
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/run/slurmctld.pid
SlurmdPidFile={folder}/spool/%n.pid
SlurmdSpoolDir={folder}/spool/%n
ProctrackType=proctrack/pgid
FastSchedule=1
KillWait=2
SchedulerType=sched/wiki2
SchedulerPort={slurmconf.WIKI_PORT}
""" + "".join(f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Procs=1 RealMemory=100"
              f" Port={slurmconf.FIRST_SLURMD_PORT + index}\n" for index, node in enumerate(NODES)
              ) + """PartitionName=batch Nodes=n[1-3] Default=YES State=UP
PartitionName=urgent Nodes=n[1-3] State=UP
"""


@pytest.fixture(scope="module")
def cluster(pytestconfig, prefix):
    slurm = pytestconfig.getoption("slurm_1_1")
    if not slurm or os.geteuid() != 0:
        pytest.skip("needs root and Slurm 1.1.19: give --slurm-1-1")
    cluster = Cluster(prefix, slurm_prefix=os.path.abspath(slurm), stock=True)
    folder = cluster.dir
    try:
        cluster.run(["mount", "--bind", cluster.prefix, folder / "prefix"])
        cluster.run(f"openssl genrsa -out {folder}/job.key 2048")
        cluster.run(f"openssl rsa -in {folder}/job.key -pubout -out {folder}/job.pem")
        cluster.run(f"mungekey --create --keyfile={folder}/munge.key")
        (folder / "slurm.conf").write_text(slurm_conf(folder))
        (folder / "wiki.conf").write_text("\n".join([*slurmconf.wiki_lines(True), ""]))
        cluster.write_policy(preempting_policy("SUSPEND") + "RMPOLLINTERVAL 1")
        cluster.start_daemon("munged")
        cluster.start_daemon("slurmctld", wait=False)
        for node in NODES:
            (folder / "spool" / node).mkdir()
            cluster.start_daemon(node)
        cluster.wait_for_idle_nodes()
        cluster.start_daemon("wikisched")
        yield cluster
    finally:
        cluster.close()


def submit(cluster, options):
    script = cluster.out / "job.sh"
    script.write_text("#!/bin/sh\nexec sleep 3600\n")
    script.chmod(0o755)
    done = cluster.attempt(f"srun --batch -t 10 {options} {script}")
    return next(word for word in (done.stderr + done.stdout).split() if word.isdigit())


def wait_for_state(cluster, job, state):
    wait_for(lambda: cluster.run(f"squeue -h -t all -j {job} -o %T") == state, f"{job}: {state}")


def test_srun_runs_on_two_nodes(cluster):
    assert sorted(cluster.run("srun -N2 -t 2 printenv SLURM_NODEID").split()) == ["0", "1"]
    cluster.wait_for_log(r"job \d+ started on n\[\d-\d\]\*1")


def test_jobs_wait_for_whole_nodes_and_a_victim_resumes(cluster):
    first = submit(cluster, "-N2")
    wait_for_state(cluster, first, "RUNNING")
    second = submit(cluster, "-N2")
    wait_for(lambda: reason(cluster, second)["code"] == "resources", "the second job to wait")
    cluster.restart("wikisched")
    urgent = submit(cluster, "-p urgent -N3")
    wait_for_state(cluster, urgent, "RUNNING")
    wait_for_state(cluster, first, "SUSPENDED")
    cluster.run(f"wikictl cancel {urgent}")
    wait_for_state(cluster, first, "RUNNING")
    cluster.run(f"wikictl cancel {first}")
    wait_for_state(cluster, second, "RUNNING")
    assert "was refused" not in cluster.log()
