"""wikiquery try reads options and scripts as the installed sbatch does."""
import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

# A value for each option for which "1" will not do.
VALUES = {"begin": "2035-01-01", "deadline": "2035-01-02", "distribution": "cyclic",
          "exclude": "a", "exclusive": "user", "gid": "root", "gres": "gpu:1",
          "gres-flags": "enforce-binding", "hint": "nomultithread", "nodefile": "./nodes",
          "nodelist": "a", "partition": "batch", "signal": "R:USR1", "tres-per-task": "cpu=2",
          "uid": "root"}
# sbatch and the scheduler must agree on each of these.
HEADERS = [
    ["-n 3", "--gpus-per-task 1"],
    ["-G 2", "--gpu-bind=closest", "--gres-flags=enforce-binding"],
    ["--gpus=2 --ntasks-per-gpu=2", "--mem-per-gpu=1G"],
    ["--gres=gpu:1 --cpus-per-gpu 2 --prefer=fast"],
    ["-N1 --sockets-per-node=2 --gpus-per-socket=1"],
    ["-N 1-2 --ntasks-per-node=2 --use-min-nodes", "--mem 1G  # a remark"],
    ["-N2 -n1 -c2 -J 'two words'", "--tmp=0"],
    ["-N1 -B 2:2"],
    ["-n2 --hint=nomultithread --mem-per-cpu=2048K"],
    ["-w a,b --exclusive", '-C "fast|slow"'],
    ["--part=batch --time 1-2 -x b --contiguous", "-L sw:2"],
    ["-n4 -s --ntasks-per-socket=2", "--switches=1@2:00"],
    ["#PBS -l nodes=2:ppn=2,walltime=1:30:00", "#PBS -l mem=1gb -q batch"],
    ["#BSUB -n 3 -W 45 -q batch"],
]
# slurmctld fills these in where the user gave none.
DERIVED = {"tasks", "min_nodes", "max_nodes", "cpus_per_task", "min_cpus_per_node",
           "tasks_per_core", "gres_per_job", "default_memory"}


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    node = "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=8000 Gres=gpu:2"
    return make_shared_cluster({"a": f"{node} Feature=fast", "b": f"{node} Feature=slow"},
                               licenses="sw:2")


def documented_options(cluster):
    """{name: (letter, "", "=" or "[=")} from sbatch's help and, if it is installed, its manual."""
    text = cluster.run("sbatch --help")
    found = re.findall(r"^ +(?:-(\w), )?--([a-z-]+)(\[?=|)", text, re.MULTILINE)
    page = Path(cluster.slurm_prefix or "/usr", "share/man/man1/sbatch.1.gz")
    if page.exists():
        text = re.sub(r"\\f[BIRP]|\\", "", gzip.decompress(page.read_bytes()).decode())
        found += re.findall(r"^\.TP\n(?:-(\w),? )?--([a-z-]+)(\[?=|)", text, re.MULTILINE)
    return {name: (letter, takes) for letter, name, takes in found
            if name not in ("help", "usage", "version")}


def spellings(name, letter, takes):
    value = VALUES.get(name, "1")
    forms = {"": [f"--{name}", f"-{letter}"],
             "[=": [f"--{name}={value}", f"-{letter}{value}"],
             "=": [f"--{name}={value}", f"--{name} {value}", f"--{name}='{value}'",
                   f"-{letter}{value}", f"-{letter} {value}"]}[takes]
    return [form for form in forms if letter or form.startswith("--")]


def test_every_option_of_sbatch_in_each_spelling(cluster):
    options = documented_options(cluster)
    assert len(options) > 80
    (cluster.out / "nodes").write_text("a\n")
    first = {}
    for name, (letter, takes) in options.items():
        commands = []
        for number, form in enumerate(spellings(name, letter, takes)):
            script = cluster.out / f"{number}.sh"
            script.write_text(f"#!/bin/sh\n#SBATCH {form}\n#SBATCH -J last\ntrue\n")
            commands += [f"{form} -J last", script.name]
        output = cluster.run(["sh", "-e"], input="".join(
            f"wikiquery try --json {words}; echo @@\n" for words in commands))
        for words, text in zip(commands, output.split("@@")[:-1], strict=True):
            answer = json.loads(text)
            asked = answer["request"], answer["time_limit_seconds"]
            assert first.setdefault(name, asked) == asked, (name, words)
    plain = first["job-name"]
    weighed = {name for name, asked in first.items() if asked != plain}
    assert weighed >= {"gpus", "gpus-per-task", "ntasks-per-gpu", "gres-flags", "prefer", "hint",
                       "nodefile", "extra-node-info", "switches", "mem-per-gpu", "time"}


@pytest.mark.parametrize("lines", HEADERS, ids=lambda lines: lines[0])
def test_a_script_asks_for_what_sbatch_submits(cluster, lines):
    header = "".join(f"{'' if line[0] == '#' else '#SBATCH '}{line}\n" for line in lines)
    (cluster.out / "job.sh").write_text(f"#!/bin/sh\n{header}true\n")
    tried = cluster.query("try job.sh")
    assert not tried["reason"].get("never"), tried["reason"]
    job = cluster.run("sbatch --parsable --hold job.sh")
    real = cluster.query(f"job {job}")
    cluster.cancel(job)
    assert tried["time_limit_seconds"] == real["time_limit_seconds"]
    for request in tried["request"], real["request"]:
        for key in "required_nodes", "excluded_nodes":
            request[key] = cluster.hosts(request.get(key))
    assert tried["request"] == {key: value for key, value in real["request"].items()
                                if key in tried["request"] or key not in DERIVED}


@pytest.mark.parametrize("options", ["--mem=1 --mem-per-cpu=1", "-N 3-2", "--gpu 1", "--hint=x",
                                     "--exclusive=x", "-n x", "-b never", "--hold=1"])
def test_what_sbatch_refuses_is_refused(cluster, options):
    assert not cluster.succeeds(["sbatch", "--test-only", *shlex.split(options), "--wrap=true"])
    assert cluster.attempt(f"wikiquery try {options}").returncode == 2
