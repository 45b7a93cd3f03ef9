"""Plays the scheduler's part against the bridge of a cluster that runs no wikisched."""
from urllib.parse import unquote

from cluster import wait_for

# The fields of `scontrol show job` that make up a request. NumNodes is only Slurm's guess, and
# TRES has the real least.
REQUEST_FIELDS = ("NumCPUs", "NumTasks", "MinCPUsNode", "ReqNodeList", "ExcNodeList", "Partition",
                  "Nice", "Licenses", "AdminComment", "OverSubscribe", "TimeLimit")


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
            "LICENSES", "NICE", "GRES", "GRESPERTASK", "GRESPERJOB", "CPUSPERGPU", "MEMPERNODE",
            "MEMPERGPU")
    return {key: value for key, value in job_record(cluster, job).items() if key in kept}


def slurm_request_of(cluster, job):
    """The request as Slurm holds it."""
    fields = cluster.show(job)
    tres = fields.get("ReqTRES") or fields["TRES"]
    return {"nodes": next(item for item in tres.split(",") if item.startswith("node=")),
            **{name: fields.get(name, "").replace("(null)", "") for name in REQUEST_FIELDS}}


def wait_for_reason(cluster, job, word):
    wait_for(lambda: cluster.field(job, "%r").startswith(word), f"job {job} to wait for {word}")


def wait_for_slurms_schedulers(cluster, node):
    """A job's end makes Slurm's own scheduler go through its queue, if it is switched on."""
    probe = cluster.submit(f"-w {node}", script="true")
    start(cluster, probe, node)
    cluster.wait_for_state(probe, "COMPLETED")


def cpu_counts(cluster, job):
    return {node: len(cpus) for node, cpus in cluster.cpus_of(job).items()}
