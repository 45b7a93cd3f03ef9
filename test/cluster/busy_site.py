"""The site of `contrib/demo --web`: several users, GPUs, limits, maintenance, and a full queue."""
import random
import shlex
import time
from pathlib import Path

from cluster import Cluster, wait_for
from web_server import as_user

READER = "chem1"
ACCOUNT_OF = {"chem1": "chemistry", "chem2": "chemistry", "phys1": "physics", "phys2": "physics",
              "bio1": "biology", "ml1": "learning"}
FIRST_UID = 61001
SITE = {
    "nodes": {**{f"cpu{n:02}": "CPUs=16 RealMemory=64000" for n in range(1, 13)},
              **{f"gpu{n}": "CPUs=16 RealMemory=128000 Gres=gpu:4" for n in range(1, 4)},
              **{f"mem{n}": "CPUs=32 RealMemory=512000" for n in range(1, 3)}},
    "partitions": ["batch Nodes=cpu[01-12] Default=YES MaxTime=2-0",
                   "gpu Nodes=gpu[1-3] MaxTime=1-0",
                   "bigmem Nodes=mem[1-2] MaxTime=2-0 SuspendTime=600"],
    "settings": {"AccountingStorageTRES": "gres/gpu", "PriorityType": "priority/multifactor",
                 "PriorityWeightAge": 1000, "PriorityWeightFairshare": 10000,
                 "PriorityWeightJobSize": 2000, "PriorityMaxAge": "1-0", "SuspendTimeout": 2,
                 "PriorityCalcPeriod": 1,
                 "SuspendProgram": "/bin/true", "ResumeProgram": "/bin/true"},
    "accounting": [
        "add account science fairshare=70",
        "add account chemistry parent=science fairshare=40 GrpTRES=cpu=256",
        "add account physics parent=science fairshare=40 GrpTRES=cpu=256",
        "add account biology parent=science fairshare=20",
        "add account learning fairshare=30 GrpTRES=gres/gpu=8",
        *(f"add user {user} account={account}" for user, account in ACCOUNT_OF.items()),
        "modify user bio1 set MaxJobs=4",
        "modify qos normal set MaxSubmitJobsPerUser=20",
    ],
    "wiki_conf": None,
}
RUNNING_JOBS = [
    ("phys1", "-J lattice -N3 -n48 -t 2:40:00 -w cpu[01-03]"),
    ("chem1", "-J dft-relax -N2 -n32 -t 1:30:00 -w cpu[04-05]"),
    ("phys2", "-J plasma -N1 -n16 -t 5:00:00 -w cpu06"),
    ("chem2", "-J md-water -n8 -t 3:30:00 -w cpu07"),
    ("bio1", "-J align -n8 -t 2:00:00 -w cpu07"),
    ("bio1", "-J assemble -n16 -t 50 -w cpu08"),
    ("ml1", "-J train-large -p gpu -n16 --gres=gpu:4 -t 6:00:00 -w gpu1"),
    ("ml1", "-J fine-tune -p gpu -n8 --gres=gpu:2 -t 2:15:00 -w gpu2"),
    ("chem1", "-J docking -p gpu -n8 --gres=gpu:2 -t 4:00:00 -w gpu2"),
    ("bio1", "-J genome-index -p bigmem -n32 --mem=400G -t 7:00:00 -w mem1"),
]
WAITING_JOBS = [
    ("phys2", "-J turbulence -N8 -n128 -t 2:00:00"),
    ("chem1", "-J md-protein -N3 -n48 -t 3:00:00"),
    ("chem2", "-J spectra -N4 -n64 -t 2:30:00"),
    ("phys1", "-J lattice-long -N6 -n96 -t 20:00:00"),
    ("chem1", "-J screening -p gpu -n16 --gres=gpu:4 -t 12:00:00"),
    ("ml1", "-J sweep -p gpu -n8 --gres=gpu:4 -t 1:30:00"),
    ("chem1", "-J analysis -n4 -t 20 --hold"),
]
PASSING_JOBS = [
    ("bio1", "-J reads -n4 -t 25"), ("chem2", "-J scan -n8 -t 40"), ("phys1", "-J fit -n2 -t 15"),
    ("chem1", "-J energies -n4 -t 30"), ("phys2", "-J cascade -N2 -n32 -t 4:00:00"),
]
MOST_JOBS = 26


def add_users(cluster: Cluster, users: list[str]) -> None:
    """They exist only in the cluster's own view of /etc."""
    for name, form in (("passwd", "{0}:x:{1}:{1}::/:/bin/sh\n"), ("group", "{0}:x:{1}:\n")):
        lines = (form.format(user, FIRST_UID + i) for i, user in enumerate(users))
        (cluster.dir / name).write_text(Path("/etc", name).read_text() + "".join(lines))
        cluster.run(["mount", "--bind", cluster.dir / name, f"/etc/{name}"])


def submit(cluster: Cluster, user: str, options: str, seconds: int = 86400) -> str:
    return cluster.run([*as_user(cluster, user), "sbatch", "--parsable", "-o", "/dev/null",
                        *shlex.split(options), "--wrap", f"exec sleep {seconds}"])


def start(cluster: Cluster) -> None:
    add_users(cluster, list(ACCOUNT_OF))
    cluster.start()
    cluster.run("sacctmgr -i modify qos marker set GrpJobs=-1")
    cluster.run("scontrol update nodename=cpu12 state=drain reason='a fan is being replaced'")
    cluster.run("scontrol update nodename=mem2 state=power_down")
    cluster.run("scontrol create reservation reservationname=maintenance users=root nodes=ALL "
                "flags=maint starttime=now+9hours duration=2:00:00")
    for user, options in RUNNING_JOBS:
        submit(cluster, user, options)
    wait_for(lambda: set(cluster.queue().values()) == {"RUNNING"}, "the first jobs to run")
    first, *rest = WAITING_JOBS
    job = submit(cluster, *first)
    wait_for(lambda: cluster.query(f"job {job}")["node_list"], "the wide job to be planned")
    for user, options in rest:
        submit(cluster, user, options)


def keep_busy(cluster: Cluster) -> None:
    """Does not return."""
    while True:
        time.sleep(15)
        if len(cluster.queue()) < MOST_JOBS:
            submit(cluster, *random.choice(PASSING_JOBS), random.randint(20, 120))
