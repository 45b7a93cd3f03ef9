"""The configuration files of a throwaway cluster."""
import glob
import re

from sandbox import FIRST_ADDRESS

WIKI_PORT, EVENT_PORT, CONTROL_PORT = 7321, 15017, 42559
STOCK_KEY = 1234
SLURMCTLD_PORT, FIRST_SLURMD_PORT = 6817, 17001
SLURMDBD_PORT = 6819
CONTROLLER_ADDRESSES = {"primary": "10.0.0.2", "backup": "10.0.0.3"}


def common_settings(folder):
    return {
        "ClusterName": "throwaway",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.sock",
        "StateSaveLocation": f"{folder}/state",
        "SlurmdSpoolDir": f"{folder}/spool/%n",
        "SlurmctldPidFile": f"{folder}/run/slurmctld.pid",
        "SlurmdPidFile": f"{folder}/spool/%n.pid",
        "MailProg": "/bin/true",
        "MpiDefault": "none",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "ReturnToService": 2,
        "KillWait": 2,
        "MessageTimeout": 30,
        "MaxJobCount": 200000,
        "DefMemPerCPU": 100,
    }


STOCK_SETTINGS = {
    "ControlMachine": "localhost",
    "FastSchedule": 2,
    "SelectType": "select/cons_res",
    "SelectTypeParameters": "CR_CPU_Memory",
    "SchedulerType": "sched/wiki2",
    "SchedulerPort": WIKI_PORT,
}

MODERN_SETTINGS = {
    "SlurmctldHost": "localhost(127.0.0.1)",
    "SlurmdParameters": "config_overrides",
    "CommunicationParameters": "disable_http",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "SchedulerType": "sched/backfill",
    "SchedulerParameters": "batch_sched_delay=0",
}

# A list gives a line for each value. The backup takes over after the timeout.
BACKUP_SETTINGS = {"SlurmctldHost": list(CONTROLLER_ADDRESSES), "SlurmctldTimeout": 6}


def setting_lines(settings):
    return [f"{key}={value}" for key, values in settings.items() if values is not None
            for value in (values if isinstance(values, list) else [values])]


def accounting_settings(folder, backup):
    return {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": FIRST_ADDRESS if backup else "127.0.0.1",
        "AccountingStoragePass": f"{folder}/munge.sock",
        "AccountingStorageEnforce": "limits,qos",
    }


def slurmdbd_lines(folder):
    return ["DbdHost=localhost", "SlurmUser=root", f"AuthInfo=socket={folder}/munge.sock",
            f"PidFile={folder}/run/slurmdbd.pid", "StorageType=accounting_storage/mysql",
            "StorageHost=127.0.0.1", "StorageUser=root"]


def slurm_plugin_folder(slurm_prefix):
    patterns = [f"{slurm_prefix}/lib*/slurm"] if slurm_prefix else ["/usr/lib/*/slurm-wlm"]
    return next(path for pattern in patterns for path in glob.glob(pattern))


def wiki2_settings(plugin_folders):
    """All that differs from a site under Slurm's backfill."""
    return {"SchedulerType": "sched/wiki2", "PluginDir": ":".join(plugin_folders)}


def release_0_1_settings(licenses):
    """What that release needs besides, and a site has when it upgrades."""
    return {
        "JobSubmitPlugins": "wiki2",
        "Licenses": ",".join(filter(None, ["wiki2:1", licenses])),
        "SchedulerParameters": "batch_sched_delay=0,disable_job_shrink",
    }


def node_lines(nodes, backup=False):
    address = FIRST_ADDRESS if backup else "127.0.0.1"
    return [f"NodeName={name} NodeHostname=localhost NodeAddr={address}"
            f" Port={FIRST_SLURMD_PORT + index} {spec}"
            + ("" if "RealMemory=" in spec else " RealMemory=16000")
            for index, (name, spec) in enumerate(nodes.items())]


def generic_resources(nodes):
    """Yields (node, name, type or None, count) for each item of the nodes' Gres= settings."""
    for node, spec in nodes.items():
        for items in re.findall(r"\bGres=(\S+)", spec):
            for item in items.split(","):
                name, *kind, count = item.split(":")
                yield node, name, kind[0] if kind else None, int(count)


def gres_lines(nodes, device_folder):
    """Slurm wants a device file for each GPU; empty files do."""
    lines = []
    for index, (node, name, kind, count) in enumerate(generic_resources(nodes)):
        head = f"NodeName={node} Name={name}" + (f" Type={kind}" if kind else "")
        if name != "gpu":
            lines.append(f"{head} Count={count}")
            continue
        for unit in range(count):
            device = device_folder / f"gpu{index * 100 + unit}"
            device.touch()
            lines.append(f"{head} File={device}")
    return lines


def wiki_lines(stock):
    return [f"EPort={EVENT_PORT}", "JobAggregationTime=0",
            *(["EHost=127.0.0.1", f"AuthKey={STOCK_KEY}"] if stock else [f"Port={WIKI_PORT}"])]


def scheduler_lines(folder, stock):
    manager = f"RMCFG[slurm] TYPE=WIKI PORT={WIKI_PORT} EPORT={EVENT_PORT}"
    signing = ([f"{manager} AUTHTYPE=CHECKSUM", f"CLIENTCFG[RM:slurm] CSKEY={STOCK_KEY}"] if stock
               else [f"{manager} AUTHTYPE=MUNGE"])
    return ["SERVERHOST localhost", f"SERVERPORT {CONTROL_PORT}", "ADMIN1 root",
            f"STATEDIR {folder}/scheduler", f"LOGFILE {folder}/wikisched.log",
            f"MUNGESOCKET {folder}/munge.sock", *signing]
