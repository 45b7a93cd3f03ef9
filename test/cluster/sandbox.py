"""Private network, process and mount namespaces, so that a cluster reaches only its own
loopback, many can use the same ports at once, and no process outlives its cluster."""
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
        self._init = int(answer)

    @contextlib.contextmanager
    def _entered(self, kind):
        with open(f"/proc/thread-self/ns/{kind}") as home, \
                open(f"/proc/{self._init}/ns/{kind}") as inside:
            _set_namespace(inside)
            try:
                yield
            finally:
                _set_namespace(home)

    def network(self):
        """A context in which this thread's new sockets are on the private loopback."""
        return self._entered("net")

    def connect(self, port, seconds=30):
        with self.network():
            return socket.create_connection(("127.0.0.1", port), seconds)

    def listen(self, port):
        with self.network():
            return socket.create_server(("127.0.0.1", port), backlog=128)

    def popen(self, argv, cwd, user=None, **keywords):
        """As subprocess.Popen, inside. The result's pid is the program's own, seen from here."""
        enter = ["nsenter", f"--target={self._init}", "--net", "--mount", f"--wdns={cwd}"]
        if user:
            account = pwd.getpwnam(user)
            enter += [f"--setuid={account.pw_uid}", f"--setgid={account.pw_gid}"]
        with self._entered("pid"):
            child = subprocess.Popen([*enter, "--", *map(str, argv)], **keywords)
        self._children = [c for c in self._children if c.returncode is None] + [child]
        return child

    def pids(self, name):
        """The live processes inside that have this name."""
        own = os.readlink(f"/proc/{self._init}/ns/pid")
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/stat") as stat:
                head, _, tail = stat.read().rpartition(") ")
                # A zombie's other threads may still hold its sockets.
                lives = tail[0] != "Z" or len(os.listdir(f"/proc/{pid}/task")) > 1
                if (head.partition("(")[2] == name and lives
                        and os.readlink(f"/proc/{pid}/ns/pid") == own):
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
