"""`wikiquery web` on a throwaway cluster, and a way to reach it from outside that cluster."""
import contextlib
import http.client
import json
import socket
import subprocess
import threading
from collections.abc import Iterable

from cluster import DEADLINE_SECONDS, Cluster


class WebServer:
    """`wrapper` is a command to run it under. `user` may be one that only the cluster knows."""

    def __init__(self, cluster: Cluster, *options: str, user: str = "root",
                 wrapper: Iterable[str] = ()) -> None:
        self.cluster = cluster
        self.process = cluster.spawn(
            [*as_user(cluster, user), *wrapper, "wikiquery", "web", "--json", *options],
            stdout=subprocess.PIPE)
        with self.process.stdout as output:
            line = output.readline()
        assert line, "wikiquery web did not start"
        printed = json.loads(line)
        self.url, self.port, self.token = printed["url"], printed["port"], printed["token"]

    def request(self, path: str, body: str | None = None, method: str | None = None,
                **headers: str) -> tuple[http.client.HTTPResponse, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, DEADLINE_SECONDS)
        with contextlib.closing(connection), self.cluster.sandbox.network():
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            return response, response.read().decode()

    def ask(self, command: str, **details: object) -> list[dict]:
        """The pages of the answer."""
        question = json.dumps({"command": command, **details})
        return json.loads(self.request(f"/api?token={self.token}", question)[1])

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(DEADLINE_SECONDS)


def as_user(cluster: Cluster, user: str) -> list[str]:
    return ["setpriv", f"--reuid={user}", f"--regid={cluster.run(['id', '-g', user])}",
            "--clear-groups"]


def forward_port(cluster: Cluster, port: int) -> int:
    """Returns a port on this machine's loopback that leads to `port` on the cluster's."""
    listener = socket.create_server(("127.0.0.1", 0))

    def copy(source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def relay(outer: socket.socket) -> None:
        with outer, contextlib.suppress(OSError), cluster.sandbox.connect(port, None) as inner:
            threading.Thread(target=copy, args=(outer, inner), daemon=True).start()
            copy(inner, outer)

    def accept() -> None:
        while True:
            threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]
