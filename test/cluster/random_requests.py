"""Seeded random sbatch requests, and the mixed cluster that they are meant for."""
import random

NODES = {
    "a1": "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Feature=old,ib TmpDisk=100",
    "a2": "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Feature=old,eth Weight=5",
    "b1": "Sockets=2 CoresPerSocket=3 ThreadsPerCore=1 Feature=new,ib RealMemory=4000",
    "b2": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 Feature=new,eth RealMemory=2000",
    "g1": "Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Feature=new,ib Gres=gpu:v100:4,shard:8",
    "g2": "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Feature=old,eth Gres=gpu:a100:2",
    "m1": "Sockets=1 CoresPerSocket=5 ThreadsPerCore=1 Feature=new,eth Gres=gpu:t4:1,mps:100"
          " CoreSpecCount=1",
    "o1": "Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 Feature=old,ib",
    "r1": "Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 Feature=new,eth",
    "r2": "Sockets=1 CoresPerSocket=1 ThreadsPerCore=1 Feature=old,eth RealMemory=400",
}
PARTITIONS = ("batch Nodes=a[1-2],b[1-2],g[1-2],m1,r[1-2] Default=YES",
              "gpu Nodes=g[1-2],m1 DefCpuPerGPU=2 DefMemPerGPU=400",
              "spread Nodes=a[1-2],b[1-2] LLN=YES",
              "whole Nodes=a[1-2],b2 OverSubscribe=EXCLUSIVE",
              "shared Nodes=o1 OverSubscribe=YES:2",
              "forced Nodes=o1 OverSubscribe=FORCE:2")
LICENSES = "matlab:2,ansys:1"
# Jobs of 400 minutes meet the last one.
RESERVATIONS = ("ReservationName=kept Users=root StartTime=now Duration=600 Nodes=r1 Flags=FLEX",
                "ReservationName=magnet Users=root StartTime=now Duration=600 Nodes=r2"
                " Flags=MAGNETIC",
                "ReservationName=nightly Users=nobody StartTime=now+5hours Duration=60 Nodes=a2,b2"
                " Flags=DAILY MaxStartDelay=5")
# No switch joins m1 and r2 to the rest.
TREE = ("SwitchName=s1 Nodes=a1,b1,g1,o1", "SwitchName=s2 Nodes=a2,b2,g2,r1",
        "SwitchName=top Switches=s[1-2]", "SwitchName=island Nodes=m1,r2")
BLOCKS = ("BlockName=k1 Nodes=a1,b1,g1,o1,m1", "BlockName=k2 Nodes=a2,b2,g2,r1,r2", "BlockSizes=4")
# They leave half a socket, a whole one, and the GPUs of one socket.
FILLERS = ("-w a1 -n2 -m block:block", "-w b1 -n3 -m block:block --mem=2500",
           "-w g1 -n2 --gres=gpu:2 -m block:block", "-w g2 -n1 --gres=gpu:1")


def gres_lines(devices):
    """The GPUs are bound to sockets, which the harness's own gres.conf does not do."""
    lines = []
    for node, kind, cores in (("g1", "v100", ("0-3", "0-3", "4-7", "4-7")),
                              ("g2", "a100", ("0-1", "2-3")), ("m1", "t4", ("0-4",))):
        for unit, span in enumerate(cores):
            device = devices / f"{node}gpu{unit}"
            device.touch()
            lines.append(f"NodeName={node} Name=gpu Type={kind} File={device} Cores={span}")
    return [*lines, "NodeName=g1 Name=shard Count=8", "NodeName=m1 Name=mps Count=100"]


def _size(pick, version):
    counts = ["1", "1", "2", "2", "3", "1-2", "2-4"]
    counts += ["1,3", "2-6:2"] if version >= (23, 2) else []
    tasks = pick([1, 2, 3, 4, 5, 6, 8, 12, 20])
    return pick(["", f"-n{tasks}", f"-n{tasks}", f"-N{pick(counts)}",
                 f"-N{pick([1, 2, 3])} -n{max(tasks, 3)}",
                 f"-N{pick(counts)} --ntasks-per-node={pick([1, 2, 3, 4])}",
                 f"-n{tasks} --ntasks-per-node={pick([2, 3, 4])}"])


def _gpus(pick):
    count = pick([1, 1, 2])
    amount = pick([f"--gres=gpu:{count}", f"--gres=gpu:{pick(['a100', 'v100'])}:{count}",
                   f"--gpus={pick([1, 2, 3, 5, 6])}", f"--gpus={pick([2, 3, 5])}",
                   f"--gpus-per-node={count}", "--gpus-per-task=1",
                   "--gpus-per-socket=1 --sockets-per-node=2",
                   f"--gpus={pick([1, 2, 3])} --ntasks-per-gpu=2", f"--gres=shard:{pick([1, 3])}",
                   f"--gres=mps:{pick([30, 100])}"])
    more = pick(["", "", "", f"--cpus-per-gpu={pick([1, 2, 3])}", "--mem-per-gpu=700", "-p gpu",
                 "--gres-flags=enforce-binding", "--gres-flags=disable-binding",
                 "--gpu-bind=closest"])
    return f"{amount} {more}"


def _options(pick, version, has_blocks):
    """One option of each kind."""
    return [
        f"-c{pick([2, 2, 3, 4])}",
        pick([f"--mem={pick([500, 1500, 3000, 0])}", f"--mem-per-cpu={pick([300, 900])}"]),
        f"--ntasks-per-socket={pick([1, 2, 3])}",
        pick([f"--sockets-per-node={pick([1, 2])}", f"--cores-per-socket={pick([2, 3, 4])}",
              "-B 2:2:2", "-B 1:3"]),
        pick([f"--threads-per-core={pick([1, 2])}", "--hint=nomultithread",
              f"--ntasks-per-core={pick([1, 2])}"]),
        pick(["--core-spec=1", "--thread-spec=1", "--overcommit", "--overcommit",
              f"--mincpus={pick([2, 5])}"]),
        pick(["--exclusive", "--exclusive=user", "--oversubscribe", "-p shared --oversubscribe",
              "-p spread", "-p shared,batch", "-p forced", "-p whole"]),
        "-C " + pick(["old", "new&ib", "old|eth", "[ib|eth]", "new*1", "[old*1&new*1]",
                      "[old*1&new*2]"]),
        f"--prefer={pick(['new', 'eth', 'old&ib'])}",
        pick(["--switches=1@0:01", "--contiguous", "--spread-job", "--use-min-nodes",
              *([f"--segment={pick([1, 2])}"] * 3 if has_blocks else [])]),
        pick(["-w a2", "-w b1,g2", "-x a1,g1", "-m cyclic", "-m plane=2", "--tmp=50"]),
        pick(["-L matlab", "-L matlab:2,ansys", "--reservation=kept", "--reservation=kept,magnet",
              *(["-L matlab|ansys"] if version >= (25, 5) else [])]),
        pick(["-t 400", "-t 400 --time-min=10", "-t 400 --signal=R:USR1@60",
              "--deadline=now+5hours", "-t 400 --time-min=10 --deadline=now+2hours"]),
    ]


def _component(chance, version, has_blocks):
    pick = chance.choice
    if chance.random() < 0.02:
        return pick(["-m arbitrary -n4 -w a1,a1,a1,b2", "-m arbitrary -n3 -w b1,a2,b1"])
    has_gpus = chance.random() < 0.3
    size = (pick(["", "", "-n2", "-n4", "-N1", "-N2", "-N2 -n3"]) if has_gpus
            else _size(pick, version))
    options = chance.sample(_options(pick, version, has_blocks), pick([0, 1, 1, 1, 2, 2, 3]))
    # slurmctld 24.11.5 crashes at such a submission, under its own backfill too.
    if has_gpus and version == (24, 11):
        options = [option for option in options if option != "--spread-job"]
    return " ".join(" ".join([size, _gpus(pick) if has_gpus else "", *options]).split())


def requests(seed, count, version, has_blocks):
    """Each is a list of components. Slurm rejects some, as users' requests are not always sound."""
    chance = random.Random(seed)
    return [[_component(chance, version, has_blocks)
             for _ in range(2 if chance.random() < 0.05 else 1)] for _ in range(count)]
