"""What the tests of preemption, crashes and faults share."""

PARTITIONS = ("batch Nodes=ALL Default=YES", "urgent Nodes=ALL", "plain Nodes=ALL")


def preempting_policy(method):
    """Jobs in `urgent` preempt those in `batch`; those in `plain` do neither."""
    return f"""PREEMPTPOLICY {method}
QOSWEIGHT 1
QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR
QOSCFG[lo] QFLAGS=PREEMPTEE
CLASSCFG[urgent] QDEF=hi
CLASSCFG[batch] QDEF=lo
"""


def reason(cluster, job):
    return cluster.query(f"job {job}")["reason"] or {"code": "none", "text": ""}


def settle(cluster):
    """Returns once the daemon has planned twice on what Slurm shows now, and has acted on it."""
    for _ in range(2):
        cluster.run("wikictl continue")
