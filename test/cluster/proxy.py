"""A stand-in for a bad day: it sits between wikisched and the real bridge, and spoils what a test
tells it to."""
import contextlib
import hashlib
import re
import socket
import subprocess
import threading

from slurmconf import WIKI_PORT

PROXY_PORT = 7322
PROXY_POLICY = f"RMCFG[slurm] PORT={PROXY_PORT}\n"


def _frame(payload):
    return b"%08d\n%s" % (len(payload), payload)


def _read_frame(connection):
    with connection.makefile("rb") as stream:
        header = stream.read(9)
        if len(header) < 9:
            raise ConnectionError("no frame")
        return stream.read(int(header[:8]))


class Exchange:
    """One request. Its connection closes when the rule that was given it returns."""

    def __init__(self, cluster, connection):
        self._cluster, self._connection = cluster, connection
        self._payload = _read_frame(connection)
        head, _, body = self._payload.partition(b" DT=")
        self._credential, self._body = head.partition(b"CRED=")[2], body.rstrip(b"\0")
        self.body = self._body.decode()
        self.command = self.body.split()[0].removeprefix("CMD=")

    def ask_slurm(self):
        """Passes the request on, and returns the reply as a whole frame."""
        with self._cluster.sandbox.connect(WIKI_PORT, 120) as bridge:
            bridge.sendall(_frame(self._payload))
            return _frame(_read_frame(bridge))

    def send(self, data):
        self._connection.sendall(data)

    def relay(self):
        self.send(self.ask_slurm())

    def answer(self, body):
        """Answers in the bridge's place, signed with the cluster's own MUNGE key."""
        parts = [b"wikisched 1 reply", b"wiki2", body.encode(), self._credential]
        digest = hashlib.sha256(b"".join(len(part).to_bytes(8, "big") + part for part in parts))
        credential = subprocess.run(
            ["munge", f"--socket={self._cluster.dir}/munge.sock", "--restrict-uid=0"],
            input=digest.digest(), capture_output=True, check=True).stdout.strip()
        self.send(_frame(b"SIG=1 CRED=%s DT=%s\0" % (credential, body.encode())))

    @property
    def starts(self):
        """The job ids of a STARTJOBS."""
        return re.findall(r"#start=([\d_]+);", self.body)

    def refuse_starts(self, kind, words):
        results = "".join(f"#result={job};SC=-913;KIND={kind};RESPONSE={words.replace(' ', '%20')};"
                          for job in self.starts)
        self.answer(f"SC=0 EXT=1 ARG={len(self.starts)}{results}")


class Proxy:
    """`rule` is called with each Exchange, on a thread of its own. `seen` lists them all."""

    def __init__(self, cluster):
        self._cluster, self.seen = cluster, []
        self.mend()
        self._listener = cluster.sandbox.listen(PROXY_PORT)
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self):
        self.rule = Exchange.relay

    def spoil(self, command, rule):
        """Applies the rule to one command, and relays the others."""
        self.rule = lambda exchange: (rule if exchange.command == command
                                      else Exchange.relay)(exchange)

    def count(self, command):
        return sum(exchange.command == command for exchange in self.seen)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with connection, contextlib.suppress(OSError):
            exchange = Exchange(self._cluster, connection)
            self.seen.append(exchange)
            self.rule(exchange)


@contextlib.contextmanager
def proxied(make_cluster, nodes, policy="", **keywords):
    """A running cluster whose wikisched talks through `cluster.proxy`."""
    cluster = make_cluster(nodes, policy=PROXY_POLICY + policy, scheduler=False, **keywords)
    cluster.proxy = Proxy(cluster)
    cluster.start_daemon("wikisched")
    try:
        yield cluster
    finally:
        cluster.proxy.close()
