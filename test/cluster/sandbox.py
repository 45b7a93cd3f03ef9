"""Private network, process and mount namespaces, so that a cluster reaches only its own
loopback, many can use the same ports at once, and no process outlives its cluster.

A sandbox can have more hosts than the first, each with a network and a name of its own. Wherever
a method takes a `host`, None is the first."""
import contextlib
import ctypes
import os
import pwd
import socket
import subprocess

_libc = ctypes.CDLL(None, use_errno=True)

# Process 1 inside. It reaps orphans, and ends, taking all others along, when its input closes.
# Slurm resolves no names on a host whose only address is 127.0.0.1, hence the second.
_KEEPER = """ip link set lo up && ip addr add 127.0.0.2/8 dev lo || exit
read -r own_id _ <"$1/self/stat"; mount -t proc proc "$1" && echo "$own_id" && cat"""

FIRST_ADDRESS = "10.0.0.1"
_SWITCH = f"""ip link add switch type bridge && ip addr add {FIRST_ADDRESS}/24 dev switch &&
ip link set switch up"""
_PLUG_IN = """ip link add "to-$1" type veth peer name eth0 netns "$2" &&
ip link set "to-$1" master switch up"""
_HOST_SETUP = """hostname "$1" && ip link set lo up && ip addr add "$2/24" dev eth0 &&
ip link set eth0 up && mount -t tmpfs tmpfs "$3" """


class Sandbox:
    """Needs root."""

    def __init__(self):
        self._children = []
        self._keeper = subprocess.Popen(
            ["unshare", "--net", "--pid", "--mount", "--fork", "--kill-child",
             "bash", "-c", _KEEPER + "; exit", "sandbox", "/proc"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        answer = self._keeper.stdout.readline()
        if not answer:
            self.close()
            raise OSError("cannot make private namespaces: this needs root and CAP_SYS_ADMIN")
        # A process on each host, which keeps its namespaces.
        self._holders = {None: int(answer)}

    def add_hosts(self, addresses, hosts_file, local_folder):
        """Joins {name: address} to the first host by a switch, and writes their names to
        `hosts_file`. They share the files that are mounted now, but for those in `local_folder`."""
        names = {"localhost": "127.0.0.1", socket.gethostname(): FIRST_ADDRESS, **addresses}
        hosts_file.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        self._shell('mount --bind "$1" /etc/hosts', hosts_file)
        self._shell(_SWITCH)
        for name, address in addresses.items():
            holder = self.popen(["unshare", "--net", "--uts", "--mount", "sh", "-c",
                                 "echo $$; exec tail -f /dev/null >/dev/null"], "/",
                                stdout=subprocess.PIPE, start_new_session=True)
            with holder.stdout:
                self._shell(_PLUG_IN, name, int(holder.stdout.readline()))
            self._holders[name] = holder.pid
            self._shell(_HOST_SETUP, name, address, local_folder, host=name)

    def _shell(self, script, *arguments, host=None):
        if self.popen(["sh", "-c", script, "sandbox", *arguments], "/", host=host).wait():
            raise OSError(f"cannot set up the sandbox's network: {script}")

    @contextlib.contextmanager
    def _entered(self, kind, host=None):
        with open(f"/proc/thread-self/ns/{kind}") as home, \
                open(f"/proc/{self._holders[host]}/ns/{kind}") as inside:
            _set_namespace(inside)
            try:
                yield
            finally:
                _set_namespace(home)

    def network(self, host=None):
        """A context in which this thread's new sockets are on the host's private network."""
        return self._entered("net", host)

    def connect(self, port, seconds=30, host=None):
        with self.network(host):
            return socket.create_connection(("127.0.0.1", port), seconds)

    def listen(self, port, host=None):
        with self.network(host):
            return socket.create_server(("127.0.0.1", port), backlog=128)

    def popen(self, argv, cwd, user=None, host=None, **keywords):
        """As subprocess.Popen, inside. The result's pid is the program's own, seen from here."""
        # Not --target: newer versions would take it for the number of a process inside.
        files = f"/proc/{self._holders[host]}/ns"
        enter = ["nsenter", f"--net={files}/net", f"--mount={files}/mnt", f"--uts={files}/uts",
                 f"--wdns={cwd}"]
        if user:
            account = pwd.getpwnam(user)
            enter += [f"--setuid={account.pw_uid}", f"--setgid={account.pw_gid}"]
        with self._entered("pid"):
            child = subprocess.Popen([*enter, "--", *map(str, argv)], **keywords)
        self._children = [c for c in self._children if c.returncode is None] + [child]
        return child

    def pids(self, name, host=None):
        """The live processes that have this name, on one added host or else on any."""
        kind = "net" if host else "pid"
        own = os.readlink(f"/proc/{self._holders[host]}/ns/{kind}")
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/stat") as stat:
                head, _, tail = stat.read().rpartition(") ")
                # A zombie's other threads may still hold its sockets.
                lives = tail[0] != "Z" or len(os.listdir(f"/proc/{pid}/task")) > 1
                if (head.partition("(")[2] == name and lives
                        and os.readlink(f"/proc/{pid}/ns/{kind}") == own):
                    found.append(int(pid))
        return found

    def close(self):
        """Ends every process inside."""
        self._keeper.stdin.close()
        self._keeper.stdout.close()
        for child in self._children:
            child.kill()
            child.wait()
        self._keeper.wait()


def _set_namespace(handle):
    if _libc.setns(handle.fileno(), 0):
        raise OSError(ctypes.get_errno(), f"cannot enter {handle.name}")
