"""flood.py PORT BYTES: sends BYTES on one new connection after another, until it is killed.

It keeps the latest thousand open, and prints a line once there are that many."""
import collections
import contextlib
import resource
import socket
import sys

OPEN_AT_ONCE = 1000

resource.setrlimit(resource.RLIMIT_NOFILE, (2 * OPEN_AT_ONCE,) * 2)
connections, announced = collections.deque(), False
while True:
    with contextlib.suppress(OSError):
        connections.append(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
        connections[-1].send(sys.argv[2].encode())
    if len(connections) > OPEN_AT_ONCE:
        connections.popleft().close()
        if not announced:
            print("flooding", flush=True)
        announced = True
