"""A real, throwaway Slurm with wikisched in front of it. The tests and contrib/demo share it."""
import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import slurmconf
from sandbox import Sandbox
from slurmconf import CONTROL_PORT, EVENT_PORT, WIKI_PORT  # noqa: F401

# Slurm 26.05 keeps the name "nobody" for itself, so name another user there, such as "sync".
OTHER_USER = os.environ.get("WIKISCHED_TEST_USER", "nobody")
THIRD_USER = "daemon"
# Only a failing test waits this long, so it can be generous enough for an overloaded machine.
DEADLINE_SECONDS = int(os.environ.get("WIKISCHED_TEST_DEADLINE", 60))
# libslurm 22.05 never frees the 20 bytes of slurmctld's reply to these. Its own functions for the
# last three leave no trace on the stack, so they go by the bridge's.
LEAKING_LIBSLURM_CALLS = ("slurm_update_job2", "^rpc_suspend$", "^rpc_resume$",
                          "^rpc_requeue$")
# The least that slurmdbd works with, and nothing is waited for on the disk.
MARIADB_OPTIONS = ("--user=root", "--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M",
                   "--innodb-flush-log-at-trx-commit=0", "--innodb-use-native-aio=0",
                   "--innodb-file-per-table=0", "--debug-no-sync")
CONTROLLER_HOSTS = {"slurmctld": "primary", "backup": "backup"}


def wait_for(condition, what, seconds=DEADLINE_SECONDS):
    """Returns the first true result of condition(); `what` names it if none comes."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(pause)
        pause = min(pause * 1.4, 0.25)
    return result


class Cluster:
    """Nothing runs until start(). Everything ends, and the folder goes, at close().

    nodes        {"n1": "CPUs=4", "g1": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:2"}
    partitions   slurm.conf's PartitionName= lines, less those words
    policy       more lines for wikisched.conf
    settings     slurm.conf settings to add or replace; None as a value leaves one out
    wiki_conf    more lines for wiki.conf; with None there is no such file
    licenses     the site's own, such as "matlab:2"
    wiki2        False leaves Slurm's own backfill in charge
    scheduler    False starts no wikisched
    accounting   a list of sacctmgr commands, perhaps empty, adds a slurmdbd that enforces limits
    backup       True puts slurmctld on the host "primary", and a second one on the host "backup";
                 the nodes, slurmdbd and commands stay on the first host
    scheduler_host  where wikisched runs with `backup`; None is the first host
    slurm_prefix another Slurm than the system's; `stock` says that it has its own sched/wiki2
    """

    def __init__(self, prefix, nodes=None, *, partitions=("batch Nodes=ALL Default=YES",),
                 policy="", settings=None, wiki_conf="", licenses="", wiki2=True, scheduler=True,
                 accounting=None, backup=False, scheduler_host="primary",
                 slurm_prefix=None, stock=False):
        self.nodes = nodes or {"n1": "CPUs=4", "n2": "CPUs=4"}
        self.partitions, self.policy, self.settings = partitions, policy, settings or {}
        self.wiki_conf, self.licenses, self.wiki2 = wiki_conf, licenses, wiki2
        self.scheduler, self.slurm_prefix, self.stock = scheduler, slurm_prefix, stock
        self.accounting, self.backup = accounting, backup
        self.scheduler_host = scheduler_host if backup else None
        self._accounting_changes = 0
        self.prefix = Path(prefix).resolve()
        self.files = {}  # {name: lines}, to add beside slurm.conf or to replace gres.conf
        self.may_shift_maps = stock  # whether Slurm may allocate otherwise than was planned
        self.daemons = {}
        self.sandbox = Sandbox()
        self.dir = Path(tempfile.mkdtemp(prefix="wikisched-"))
        self.dir.chmod(0o755)
        for name in ("state", "spool", "scheduler", "devices", "prefix", "run", "out"):
            (self.dir / name).mkdir()
        self.out = self.dir / "out"  # the working folder of commands and jobs
        self.out.chmod(0o1777)
        roots = [self.dir / "prefix", *filter(None, [slurm_prefix]), "/usr", ""]
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("SLURM", "SBATCH_", "SALLOC_", "SQUEUE_", "SINFO_"))}
        self.env.update(PATH=":".join(f"{root}/{sub}" for root in roots for sub in ("bin", "sbin")),
                        SLURM_CONF=str(self.dir / "slurm.conf"),
                        WIKISCHED_CONF=str(self.dir / "wikisched.conf"))
        self._write("leaks.supp", [f"leak:{call}" for call in LEAKING_LIBSLURM_CALLS])
        self.env["LSAN_OPTIONS"] = f"suppressions={self.dir}/leaks.supp:print_suppressions=0"

    def close(self, keep_folder=False):
        self.sandbox.close()
        if not keep_folder:
            shutil.rmtree(self.dir)

    # Configuration

    def configure(self):
        """Writes every configuration file from the attributes, which may be changed first."""
        self._write("slurm.conf", self.slurm_conf_lines(self.wiki2))
        self._write("gres.conf", slurmconf.gres_lines(self.nodes, self.dir / "devices"))
        if self.slurm_version() >= (24, 5):
            self._write("cgroup.conf", ["CgroupPlugin=disabled"])
        for name, lines in self.files.items():
            self._write(name, lines)
        if self.wiki_conf is not None:
            self._write("wiki.conf", [*slurmconf.wiki_lines(self.stock), self.wiki_conf])
        self.write_policy(self.policy)

    def bind_gpus(self, *cores):
        """Before start(): gives every node a GPU on each of these ranges of cores."""
        devices = [self.dir / "devices" / f"bound{unit}" for unit in range(len(cores))]
        for device in devices:
            device.touch()
        self.files["gres.conf"] = [f"Name=gpu File={device} Cores={span}"
                                   for device, span in zip(devices, cores)]

    def slurm_conf_lines(self, wiki2):
        settings = slurmconf.common_settings(self.dir)
        settings.update(slurmconf.STOCK_SETTINGS if self.stock else slurmconf.MODERN_SETTINGS)
        settings["Licenses"] = self.licenses or None
        settings["GresTypes"] = ",".join(
            sorted({item[1] for item in slurmconf.generic_resources(self.nodes)})) or None
        if self.accounting is not None:
            settings.update(slurmconf.accounting_settings(self.dir, self.backup))
        if self.backup:
            settings.update(slurmconf.BACKUP_SETTINGS)
        if wiki2 and not self.stock:
            settings.update(slurmconf.wiki2_settings(self._plugin_folders()))
            if self._is_release_0_1():
                settings.update(slurmconf.release_0_1_settings(self.licenses))
        settings.update(self.settings)
        return [*slurmconf.setting_lines(settings), *slurmconf.node_lines(self.nodes, self.backup),
                *(f"PartitionName={spec}" for spec in self.partitions)]

    def write_policy(self, policy):
        """Rewrites wikisched.conf; it is up to the caller to have it reloaded."""
        self.policy = policy
        self._write("wikisched.conf", [*slurmconf.scheduler_lines(self.dir, self.stock), policy])

    def _plugin(self):
        found = [path for pattern in ("lib*", "lib/*")
                 for path in self.prefix.glob(f"{pattern}/wikisched/sched_wiki2.so")]
        assert found, f"{self.prefix} has no sched_wiki2.so: configure with --with-slurm-source"
        return found[0]

    def _is_release_0_1(self):
        return self._plugin().with_name("job_submit_wiki2.so").exists()

    def _plugin_folders(self):
        return [str(self.dir / "prefix" / self._plugin().parent.relative_to(self.prefix)),
                slurmconf.slurm_plugin_folder(self.slurm_prefix)]

    def _controller_env(self):
        """A plugin that was built with ASan loads only where ASan's runtime came first."""
        runtime = self.wiki2 and not self.stock and re.search(
            r"=> (\S+/libasan\.so\S*)", subprocess.check_output(["ldd", self._plugin()], text=True))
        if not runtime:
            return {}
        # Slurm's own leaks are not ours to check. The bridge inherits this, and is checked: %b is
        # the program's name.
        self._write("asan.wikibridge", ["detect_leaks=1"])
        options = f"detect_leaks=0:include_if_exists={self.dir}/asan.%b"
        return {"LD_PRELOAD": f"{runtime[1]} {self.env.get('LD_PRELOAD', '')}",
                "ASAN_OPTIONS": f"{options}:{self.env.get('ASAN_OPTIONS', '')}"}

    def _write(self, name, lines):
        (self.dir / name).write_text("".join(f"{line}\n" for line in lines))

    # Daemons, named "munged", "mariadbd", "slurmdbd", "slurmctld", "backup" (the second
    # slurmctld), "wikibridge", "wikisched", "standby", or by their node

    def start(self):
        # Mounted inside, the programs are within every user's reach wherever they were built.
        self.run(["mount", "--bind", self.prefix, self.dir / "prefix"])
        if self.backup:
            self.sandbox.add_hosts(slurmconf.CONTROLLER_ADDRESSES, self.dir / "hosts",
                                   self.dir / "run")
        self.configure()
        key = self.dir / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(64))
        self.start_daemon("munged")
        if self.accounting is not None:
            self._start_accounting()
        self.start_daemon("slurmctld")
        if self.backup:
            self.start_daemon("backup")
        for node in self.nodes:
            (self.dir / "spool" / node).mkdir()
            self.start_daemon(node)
        self.wait_for_idle_nodes()
        if self.accounting:
            self.sacctmgr(*self.accounting)
        if self.wiki2 and not self.stock:
            self.wait_for_bridge()
        if self.scheduler:
            self.start_daemon("wikisched")
        return self

    def _start_accounting(self):
        self.run(["mariadb-install-db", "--no-defaults", f"--datadir={self.dir}/database",
                  "--skip-test-db", f"--tmpdir={self.dir}/run", *MARIADB_OPTIONS])
        self.start_daemon("mariadbd")
        (self.dir / "slurmdbd.conf").touch(0o600)
        self._write("slurmdbd.conf", slurmconf.slurmdbd_lines(self.dir))
        self.start_daemon("slurmdbd")
        self.run("sacctmgr -i add cluster throwaway")
        self.run("sacctmgr -i add qos marker")

    def sacctmgr(self, *commands):
        """Runs each, such as "add user nobody account=lab", and waits until slurmctld knows.

        slurmctld hears of changes a moment later, and in order, so one more marks their end."""
        self._accounting_changes += 1
        marker = f"GrpJobs={self._accounting_changes}"
        for command in (*commands, f"modify qos marker set {marker}"):
            self.run(f"sacctmgr -i {command}")
        wait_for(lambda: f"{marker}(" in self.run("scontrol show assoc_mgr flags=qos qos=marker"),
                 "slurmctld to hear from slurmdbd")

    def start_daemon(self, name, *options, wait=True, wrapper=(), user=None):
        """Starts one, under `wrapper` if given, and waits until it serves.

        Under sched/wiki2 it is slurmctld that starts wikibridge, also again after a kill."""
        command, ready = self._daemon(name)
        env = self._controller_env() if name in CONTROLLER_HOSTS else None
        with open(self.dir / f"{name}.out", "ab") as log:
            process = self.spawn([*wrapper, *command, *options], user, env, host=self.host_of(name),
                                 stdout=log, stderr=log)
        self.daemons[name] = process
        if wait:
            wait_for(lambda: process.poll() is not None or ready(), f"{name} to start")
            assert process.returncode is None, f"{name} ended:\n{self.log(name)[-2000:]}"
        return process

    def _daemon(self, name):
        """Its command, and a test of whether it is ready."""
        socket, database, host = self.dir / "munge.sock", self.dir / "database", self.host_of(name)
        controller = (["slurmctld", "-D"],
                      lambda: self.listens(slurmconf.SLURMCTLD_PORT, host) and re.search(
                          f"{host or ''}.* UP", self.attempt("scontrol ping").stdout))
        return {
            "munged": (["munged", "--foreground", "--force", f"--socket={socket}",
                        f"--key-file={self.dir}/munge.key", f"--pid-file={self.dir}/munged.pid",
                        f"--seed-file={self.dir}/munge.seed"],
                       lambda: self.succeeds(f"munge --no-input --socket={socket}")),
            "mariadbd": (["mariadbd", "--no-defaults", f"--datadir={database}", *MARIADB_OPTIONS,
                          f"--socket={database}/socket", "--bind-address=127.0.0.1",
                          # A server that starts deletes the temporary tables of all others there.
                          f"--tmpdir={self.dir}/run", "--skip-grant-tables"],
                         lambda: self.succeeds(f"mariadb --no-defaults -S {database}/socket")),
            "slurmdbd": (["slurmdbd", "-D"], lambda: self.listens(slurmconf.SLURMDBD_PORT)),
            "slurmctld": controller,
            "backup": controller,
            "wikibridge": (["wikibridge"], lambda: self.listens(WIKI_PORT)),
            "standby": (["wikisched", "--foreground", "--standby"],
                        lambda: self.succeeds("wikiquery status", host=host)),
            "wikisched": (["wikisched", "--foreground"],
                          lambda: self.succeeds("wikiquery status", host=host)),
        }.get(name, (["slurmd", "-D", "-N", name], lambda: True))

    def host_of(self, name):
        hosts = {**CONTROLLER_HOSTS, "wikisched": self.scheduler_host, "standby": "backup"}
        return hosts.get(name) if self.backup else None

    def wait_for_control(self, name):
        """Waits until this controller, "slurmctld" or "backup", is the one that answers."""
        def in_control():
            changes = re.findall(r"Running as primary controller|running in background mode"
                                 r"|slurmctld version \S+ started", self.log(name))
            return changes[-1:] == ["Running as primary controller"] and self.succeeds("sinfo")
        wait_for(in_control, f"{name} to take control")

    def wait_for_saved_state(self):
        """slurmctld saves its jobs some seconds after a change, and SIGKILL loses what it has not.
        This uses up a job id."""
        name = f"saved-{time.monotonic_ns()}"
        self.run(["scancel", self.submit(f"--hold -J {name}")])
        state = self.dir / "state" / "job_state"
        wait_for(lambda: self.succeeds(["grep", "-q", name, state]), "slurmctld to save its jobs")

    def wait_for_idle_nodes(self):
        """After each start of slurmctld, the nodes take a moment to report."""
        wait_for(lambda: set(self.attempt(f"sinfo -h -o %t -n {','.join(self.nodes)}")
                             .stdout.split()) == {"idle"},
                 "the nodes to be idle", DEADLINE_SECONDS + len(self.nodes))

    def wait_for_bridge(self, controller="slurmctld"):
        wait_for(lambda: self.listens(WIKI_PORT, self.host_of(controller)), "wikibridge to listen")

    def pid(self, name):
        if name in self.daemons and self.daemons[name].poll() is None:
            return self.daemons[name].pid
        return wait_for(lambda: self.sandbox.pids(name), f"{name} to be running")[0]

    def send_signal(self, name, number):
        os.kill(self.pid(name), number)

    def kill(self, name, number=signal.SIGKILL):
        """Signals a daemon and waits for its end. Returns its status, if it was started here."""
        pid = self.pid(name)
        os.kill(pid, number)
        if name in self.daemons and self.daemons[name].pid == pid:
            return self.daemons.pop(name).wait(DEADLINE_SECONDS)
        wait_for(lambda: pid not in self.sandbox.pids(name), f"{name} to end")
        return None

    def stop(self, name):
        if name == "slurmctld":
            # Slurm can miss the end of a job that completes meanwhile, and is slow to ask again.
            wait_for(lambda: not self.attempt("squeue -h -t COMPLETING").stdout, "jobs to complete")
        return self.kill(name, signal.SIGTERM)

    def restart(self, name, number=signal.SIGKILL):
        self.kill(name, number)
        if name == "wikibridge" and self.wiki2:
            self.wait_for_bridge()
        else:
            self.start_daemon(name)

    def restart_slurmctld_with(self, **attributes):
        """A clean restart. Any attributes change, and so slurm.conf, while slurmctld is down."""
        self.stop("slurmctld")
        vars(self).update(attributes)
        self.configure()
        self.start_daemon("slurmctld")
        if self.wiki2:
            self.wait_for_bridge()

    def preload(self, source):
        """Builds a C file of this folder, and has every program that is started later load it."""
        library = self.dir / Path(source).with_suffix(".so")
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        Path(__file__).with_name(source)], check=True)
        self.env.update(LD_PRELOAD=str(library), ASAN_OPTIONS="verify_asan_link_order=0")

    @contextlib.contextmanager
    def frozen(self, name):
        """A context in which the daemon hangs."""
        pid = self.pid(name)
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def log(self, name="wikisched"):
        """All that a daemon has logged. The bridge that slurmctld starts logs through it."""
        if name == "wikibridge" and not (self.dir / "wikibridge.out").exists():
            name = "slurmctld"
        paths = (self.dir / f"{name}.log", self.dir / f"{name}.out")
        return "".join(path.read_text(errors="replace") for path in paths if path.exists())

    def wait_for_log(self, pattern, name="wikisched"):
        return wait_for(lambda: re.search(pattern, self.log(name)), f"{name} to log {pattern!r}")

    # Commands: a list of words, or a string that is split as a shell would

    def spawn(self, command, user=None, env=None, **keywords):
        argv = shlex.split(command) if isinstance(command, str) else command
        keywords.setdefault("stdin", subprocess.DEVNULL)
        keywords.setdefault("start_new_session", True)
        return self.sandbox.popen(argv, self.out, user, env={**self.env, **(env or {})}, **keywords)

    def attempt(self, command, user=None, env=None, input=None, seconds=DEADLINE_SECONDS,
                host=None):
        """Runs a command to its end, and returns a subprocess.CompletedProcess."""
        process = self.spawn(command, user, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             stderr=subprocess.PIPE, text=True, errors="replace", host=host)
        try:
            output, errors = process.communicate(input, seconds)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def run(self, command, **keywords):
        """The output of a command that must succeed."""
        done = self.attempt(command, **keywords)
        assert done.returncode == 0, f"{command}: status {done.returncode}: {done.stderr}"
        return done.stdout.strip()

    def succeeds(self, command, **keywords):
        return self.attempt(command, **keywords).returncode == 0

    def listens(self, port, host=None):
        with contextlib.suppress(ConnectionError), self.sandbox.connect(port, host=host):
            return True
        return False

    def slurm_version(self):
        return tuple(map(int, re.findall(r"\d+", self.run("slurmctld -V"))[:2]))

    def reservations(self):
        return re.findall(r"ReservationName=(\S+)", self.run("scontrol -o show reservation"))

    def query(self, words, user=None):
        return json.loads(self.run(f"wikiquery {words} --json", user=user,
                                   host=self.scheduler_host))

    def wait_for_passes(self, count=2):
        """Two passes ensure that one began after this call. Give RMPOLLINTERVAL a small value."""
        wanted = self.query("status")["passes"] + count
        wait_for(lambda: self.query("status")["passes"] >= wanted, f"{count} more passes")

    def assert_planned_alone(self):
        """Slurm's selector makes up for a wrong plan, so a running job proves nothing."""
        counters = self.query("status")["counters"]
        assert not counters["slurm_chosen_starts"] and not counters["refusals"], "\n".join(
            re.findall(".*(?:refused|chosen) by Slurm.*", self.log()))

    # Jobs, by their ids as text: "12", "12_4"

    def submit(self, options="", script="exec sleep 3600", user=None):
        """The time limit is 10 minutes unless `options` gives another."""
        words = ["sbatch", "-t", "10", *shlex.split(options), "--wrap", script]
        return self.run(words, user=user).split()[-1]

    def running(self, options="", **keywords):
        job = self.submit(options, **keywords)
        self.wait_for_state(job, "RUNNING")
        return job

    def field(self, job, form):
        """One of squeue's formats, such as "%r"."""
        return self.run(["squeue", "-h", "-r", "-t", "all", "-j", job, "-o", form])

    def state(self, job):
        return self.field(job, "%T")

    def wait_for_state(self, job, *states):
        wait_for(lambda: self.state(job) in states, f"job {job} to be {' or '.join(states)}")

    def show(self, job):
        """The fields of `scontrol show job`. A value ends at its first space."""
        words = self.run(f"scontrol -o show job {job}").split()
        return dict(word.split("=", 1) for word in reversed(words) if "=" in word)

    def hosts(self, ranges):
        return self.run(["scontrol", "show", "hostnames", ranges]).split() if ranges else []

    def nodes_of(self, job):
        return self.hosts(self.field(job, "%N"))

    def cpus_of(self, job):
        """Slurm's own account of a started job: {node: set of CPU numbers}."""
        found = {}
        detail = self.run(f"scontrol -d show job {job}")
        for nodes, ids in re.findall(r"\sNodes=(\S+) CPU_IDs=(\S+)", detail):
            spans = [[int(end) for end in span.split("-")] for span in ids.split(",")]
            for node in self.hosts(nodes):
                found[node] = {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}
        return found

    def gpus_of(self, job):
        """Likewise: {node: number of GPUs}, for the nodes on which it has any."""
        detail = self.run(f"scontrol -d show job {job}")
        found = Counter()
        for nodes, held in re.findall(r"\sNodes=(\S+) CPU_IDs=.* GRES=(\S*)", detail):
            for count in re.findall(r"gpu:(?:[^:(]+:)?(\d+)\(", held):
                found.update(dict.fromkeys(self.hosts(nodes), int(count)))
        return dict(found)

    def queue(self):
        """{id: state} of all unfinished jobs."""
        return dict(line.split() for line in self.run("squeue -h -r -o '%i %T'").splitlines())

    def cancel(self, *jobs):
        """Cancels the jobs, or all if none is named, and waits until they are gone."""
        jobs = jobs or list(self.queue())
        if jobs:
            self.attempt(["scancel", *jobs])
        wait_for(lambda: not any(job in jobs or job.split("_")[0] in jobs for job in self.queue()),
                 "the cancelled jobs to end")

    def task_map(self, options, user=None):
        """Runs srun to its end and returns where its tasks were: {node: tasks}."""
        output = self.run(f"srun -t 2 -J task-map {options} printenv SLURMD_NODENAME", user=user)
        wait_for(lambda: not self.run("squeue -h -n task-map -o %i"), "srun's job to end")
        return dict(Counter(output.split()))
