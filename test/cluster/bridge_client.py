"""Plays the scheduler's part against the bridge of a cluster that runs no wikisched."""
import re
from urllib.parse import unquote

from cluster import wait_for

# What a start changes in Slurm. NumNodes is only Slurm's guess, and TRES has the real least.
REQUEST_FIELDS = ("NumCPUs", "NumTasks", "MinCPUsNode", "ReqNodeList", "ExcNodeList", "Partition",
                  "Nice")


def ask(cluster, request, user=None):
    """The reply's body."""
    return cluster.attempt(["wikiquery", "raw", f"CMD={request}"], user=user).stdout.strip()


def order(cluster, request):
    reply = ask(cluster, request)
    assert reply.startswith("SC=0 "), f"{request}: {reply}"
    return reply


def start(cluster, job, tasks):
    return order(cluster, f"STARTJOB ARG={job} TASKLIST={tasks}")


def parse_list(reply):
    """{(kind, key): {field: value}}; FLAGS is a set, and SHARE a list of lists."""
    found = {}
    for record in filter(None, reply.partition(" ARG=")[2].split("#")[1:]):
        name, *pairs = [item.split("=") for item in record.split(";") if item]
        fields = {key: unquote(value) for key, value in pairs}
        fields["FLAGS"] = set(filter(None, fields.get("FLAGS", "").split(",")))
        fields["SHARE"] = [value.split("|") for key, value in pairs if key == "SHARE"]
        found[name[0], unquote(name[1])] = fields
    return found


def records(cluster):
    return parse_list(order(cluster, "GETSTATE EXT=1"))


def job_record(cluster, job):
    return records(cluster)["job", job]


def request_of(cluster, job):
    """The request as the bridge reports it."""
    kept = ("MINNODES", "MAXNODES", "TASKS", "CPUSPERTASK", "TASKSPERNODE", "MINCPUS", "NODELIST",
            "LICENSES", "NICE", "GRES", "GRESPERTASK", "MEMPERNODE")
    return {key: value for key, value in job_record(cluster, job).items() if key in kept}


def admin_comment(cluster, job):
    return cluster.run(f"squeue -h -j {job} -O admin_comment:500").replace("(null)", "")


def slurm_request_of(cluster, job):
    """The request as Slurm holds it."""
    fields = cluster.show(job)
    tres = fields.get("ReqTRES") or fields["TRES"]
    return {"nodes": next(item for item in tres.split(",") if item.startswith("node=")),
            "comment": re.sub(r" ?\{wiki2/1 restored.*\}", "", admin_comment(cluster, job)),
            **{name: fields.get(name) or None for name in REQUEST_FIELDS}}


def is_gated(cluster, job):
    return "wiki2" in cluster.field(job, "%W")


def wait_for_gate(cluster, job):
    wait_for(lambda: is_gated(cluster, job), f"job {job} to be gated")


def let_slurm_schedule(cluster, node):
    """Returns once Slurm has been through its queue, which shows what it would start unasked."""
    probe = cluster.submit(f"-w {node}", script="true")
    start(cluster, probe, node)
    cluster.wait_for_state(probe, "COMPLETED")


def cpu_counts(cluster, job):
    return {node: len(cpus) for node, cpus in cluster.cpus_of(job).items()}
