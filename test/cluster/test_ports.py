"""What an ordinary user can do to the bridge's port, the control port, the event port and the
metrics port.

Rights go by MUNGE alone, so for those the second user is whoever made the credential."""
import contextlib
import ctypes
import hashlib
import json
import os
import pwd
import re
import resource
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cluster import CONTROL_PORT, EVENT_PORT, OTHER_USER, THIRD_USER, WIKI_PORT, wait_for

PORTS = {"wiki2": WIKI_PORT, "control": CONTROL_PORT}
QUERIES = {"wiki2": b"CMD=GETNODES ARG=0:ALL", "control": b'{"version":1,"command":"status"}'}
MOCK_PORT = 7400
REQUEST_TIMEOUT_SECONDS = 10
METRICS_PORT = 9340
each_service = pytest.mark.parametrize("service", PORTS)


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    """With regular polls an hour apart, a job starts only if Slurm's event gets through."""
    return make_shared_cluster({"n1": "CPUs=2"}, policy=f"""METRICSPORT {METRICS_PORT}
RMPOLLINTERVAL 1:00:00
LOGLEVEL 8""")


@pytest.fixture(scope="module")
def job(cluster):
    """One of root's, which no test may succeed in cancelling."""
    return cluster.submit("--hold")


def cancellation(service, job):
    return (f"CMD=CANCELJOB ARG={job} TYPE=ADMIN" if service == "wiki2"
            else json.dumps({"version": 1, "command": "cancel", "ids": [job]})).encode()


def munge(cluster, program, given, user, *options):
    process = cluster.spawn([program, f"--socket={cluster.dir}/munge.sock", *options], user=user,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, _ = process.communicate(given)
    return output if process.returncode == 0 else None


def sign(cluster, user, *parts):
    digest = hashlib.sha256(b"".join(len(part).to_bytes(8, "big") + part for part in parts))
    return munge(cluster, "munge", digest.digest(), user, "--restrict-uid=0").strip()


def signed_request(cluster, user, service, body):
    credential = sign(cluster, user, b"wikisched 1 request", service.encode(), body)
    return b"SIG=1 CRED=%s DT=%s" % (credential, body)


def frame(payload):
    return b"%08d\n%s" % (len(payload), payload)


def read_frame(connection):
    with connection.makefile("rb") as stream:
        return stream.read(int(stream.read(9)[:8])).rstrip(b"\0")


def exchange(cluster, service, stream):
    with cluster.sandbox.connect(PORTS[service]) as connection:
        connection.sendall(stream)
        return read_frame(connection)


def credential_of(payload):
    return payload.partition(b" DT=")[0].partition(b"CRED=")[2]


def assert_turned_away(reply, words):
    assert reply.startswith(b"TS="), "a stranger was given a signature"
    assert b"DT=SC=-" in reply and words in reply


@each_service
def test_unsigned_requests_are_turned_away(cluster, job, service):
    body = cancellation(service, job)
    stamped = b"TS=%d AUTH=root DT=%s" % (time.time(), body)
    for payload, words in [(body, b"not a wiki2 request"), (stamped, b"MUNGE"),
                           (b"CK=0123456789abcdef " + stamped, b"MUNGE"),
                           (b"SIG=1 CRED=MUNGE:AAAA: DT=" + body, b"MUNGE")]:
        assert_turned_away(exchange(cluster, service, frame(payload)), words)
    assert cluster.state(job) == "PENDING"


@each_service
def test_a_user_who_signs_honestly_is_known_and_refused(cluster, job, service):
    request = signed_request(cluster, OTHER_USER, service, cancellation(service, job))
    reply = exchange(cluster, service, frame(request))
    assert reply.startswith(b"SIG=1 ")
    assert munge(cluster, "unmunge", credential_of(reply), THIRD_USER) is None
    assert munge(cluster, "unmunge", credential_of(reply), OTHER_USER)
    assert cluster.state(job) == "PENDING"


@each_service
def test_an_overheard_request_cannot_be_altered_or_replayed(cluster, job, service):
    request = signed_request(cluster, None, service, QUERIES[service])
    altered = request.replace(QUERIES[service], cancellation(service, job))
    assert_turned_away(exchange(cluster, service, frame(altered)), b"another message")

    request = signed_request(cluster, None, service, QUERIES[service])
    reply = exchange(cluster, service, frame(request))
    assert reply.startswith(b"SIG=1 ") and (b"#n1:" in reply or b'"passes"' in reply)
    assert_turned_away(exchange(cluster, service, frame(request)), b"eplayed")
    assert_turned_away(exchange(cluster, service, frame(reply)), b"another message")
    assert cluster.state(job) == "PENDING"


@each_service
def test_a_request_for_one_port_is_no_use_at_the_other(cluster, job, service):
    other, = set(PORTS) - {service}
    request = signed_request(cluster, None, other, cancellation(service, job))
    assert_turned_away(exchange(cluster, service, frame(request)), b"another message")
    assert cluster.state(job) == "PENDING"


@each_service
def test_an_oversized_request_is_refused_on_its_header(cluster, service):
    assert_turned_away(exchange(cluster, service, b"99999999\n"), b"too long")


def cost_so_far(pid):
    """Seconds of CPU, and the peak of memory in MB."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak_kb) / 1024


def ask(cluster, user, command, **arguments):
    """Past the checks that wikiquery and wikictl make themselves."""
    body = json.dumps({"version": 1, "command": command, **arguments}).encode()
    reply = exchange(cluster, "control", frame(signed_request(cluster, user, "control", body)))
    return json.loads(reply.partition(b" DT=")[2])


def test_a_huge_host_range_is_refused_cheaply(cluster, job):
    huge = "n[1-999999999]"
    servers = [cluster.pid(name) for name in ("wikisched", "wikibridge")]
    before = [cost_so_far(pid) for pid in servers]
    for command in (["wikiquery", "raw", f"CMD=STARTJOB ARG={job} TASKLIST={huge}"],
                    ["wikiquery", "raw", f"CMD=GETNODES ARG=0:{huge}"],
                    f"wikictl reserve huge --nodes {huge} --duration 1:00:00".split()):
        done = cluster.attempt(["prlimit", "--cpu=2", *command])
        assert done.returncode in (1, 2) and "1,000,000" in done.stdout + done.stderr
    for answer in (ask(cluster, OTHER_USER, "nodes", nodes=huge),
                   ask(cluster, OTHER_USER, "try", required_nodes=huge),
                   ask(cluster, OTHER_USER, "free", excluded_nodes=huge),
                   ask(cluster, None, "reserve", name="huge", nodes=huge),
                   ask(cluster, None, "run", ids=[job], nodes=huge)):
        assert "1,000,000" in json.dumps(answer)
    for pid, (seconds, megabytes) in zip(servers, before):
        seconds_after, megabytes_after = cost_so_far(pid)
        assert seconds_after < seconds + 1 and megabytes_after < megabytes + 50


def is_open(connection):
    connection.setblocking(False)
    try:
        return connection.recv(1) != b""
    except BlockingIOError:
        return True
    except ConnectionError:
        return False


@contextlib.contextmanager
def files_made_as(user):
    """Sockets too. It affects only this thread."""
    setfsuid = ctypes.CDLL(None).setfsuid
    own = setfsuid(pwd.getpwnam(user).pw_uid)
    try:
        yield
    finally:
        setfsuid(own)


def wait_for_empty_backlog(cluster, port):
    """An earlier crowd or flood may still fill the kernel's queue for the port. Each connection
    that finds it full waits a second or more, and a new crowd would time out before it is whole."""
    wait_for(lambda: cluster.run(f"ss -Hltn sport = {port}").split()[1] == "0",
             f"port {port} to accept all that waits")


@contextlib.contextmanager
def crowd(cluster, port, size):
    """Of the second user's. Every other one is silent, and the rest stop in mid-message."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:
        with cluster.sandbox.network(), files_made_as(OTHER_USER):
            connections = [stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                           for _ in range(size)]
        for connection in connections[::2]:
            with contextlib.suppress(ConnectionError):
                connection.send(b"12" if port == EVENT_PORT else b"04000000\nSIG=1 ")
        yield connections


@pytest.mark.parametrize("port", [WIKI_PORT, CONTROL_PORT, EVENT_PORT])
@pytest.mark.parametrize("size", [1000, 2500])
def test_a_crowd_of_slow_and_silent_callers_delays_nobody(cluster, port, size):
    daemons = [cluster.pid(name) for name in ("wikisched", "wikibridge")]
    wait_for_empty_backlog(cluster, port)
    with crowd(cluster, port, size) as connections:
        job = cluster.running()
        assert cluster.query(f"job {job}", user=OTHER_USER)["id"] == job
        assert is_open(connections[-1]), "the job had to wait for the crowd's time-out"
    cluster.cancel(job)
    assert daemons == [cluster.pid(name) for name in ("wikisched", "wikibridge")]


@each_service
def test_a_crowd_pushes_out_nobody_else(cluster, service):
    """A try counts only if the port is full before the honest caller's own time is up."""
    for _ in range(5):
        request = signed_request(cluster, None, service, QUERIES[service])
        wait_for_empty_backlog(cluster, PORTS[service])
        began = time.monotonic()
        with cluster.sandbox.connect(PORTS[service]) as honest, \
                crowd(cluster, PORTS[service], 2500) as connections:
            wait_for(lambda: not is_open(connections[0]), "the port to be full")
            if time.monotonic() - began < REQUEST_TIMEOUT_SECONDS - 2:
                honest.sendall(frame(request))
                assert read_frame(honest).startswith(b"SIG=1 ")
                return
    pytest.fail("the crowd never filled the port in time")


FORGERY = frame(b"SIG=1 CRED=MUNGE:AAAA: DT=CMD=GETJOBS").decode()
FLOODS = {"wiki2": (WIKI_PORT, FORGERY), "control": (CONTROL_PORT, FORGERY),
          "events": (EVENT_PORT, "12"), "metrics": (METRICS_PORT, "GET /metrics HTTP/1.0\r\n\r\n")}


@pytest.mark.parametrize("target", FLOODS)
def test_jobs_start_during_a_steady_flood_from_another_user(cluster, target):
    program = Path(__file__).with_name("flood.py").read_text()
    flood = cluster.spawn([sys.executable, "-c", program, *FLOODS[target]], user=OTHER_USER,
                          stdout=subprocess.PIPE)
    with flood.stdout:
        try:
            assert flood.stdout.readline()
            jobs = [cluster.running(), cluster.running()]
            assert [cluster.query(f"job {job}")["id"] for job in jobs] == jobs
            cluster.cancel(*jobs)
            assert flood.poll() is None
        finally:
            flood.kill()
    assert "no reply" not in cluster.log()


@pytest.mark.long
def test_a_caller_who_drips_bytes_is_dropped(cluster):
    for port in PORTS.values():
        with cluster.sandbox.connect(port) as connection, pytest.raises(ConnectionError):
            connection.send(b"00100000\n")
            wait_for(lambda: not connection.send(b"x"), "the server to hang up")


@pytest.mark.long
@pytest.mark.parametrize("port", [WIKI_PORT, CONTROL_PORT, EVENT_PORT, METRICS_PORT])
def test_a_silent_caller_is_dropped(cluster, port):
    with cluster.sandbox.connect(port) as connection:
        assert connection.recv(1) == b""


@pytest.mark.parametrize("port", [EVENT_PORT, METRICS_PORT])
def test_the_open_ports_take_no_orders_and_no_endless_message(cluster, job, port):
    request = frame(signed_request(cluster, None, "control", cancellation("control", job)))
    for opening in (request, b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"):
        with cluster.sandbox.connect(port) as connection, pytest.raises(ConnectionError):
            connection.sendall(opening + b"x" * (32 << 20))
    assert cluster.state(job) == "PENDING"


def test_users_text_stays_text_in_the_logs_and_on_the_terminal(cluster):
    text = "\x1b]0;owned\x07\x9b\nforged line"
    job = cluster.run(["sbatch", "--parsable", "-t", "9", "-o", "/dev/null", "-J", text, "-A", text,
                       "--comment", text, "--wrap", "sleep 600"], user=OTHER_USER)
    cluster.wait_for_state(job, "RUNNING")
    assert ask(cluster, None, "qos", ids=[job], qos=text)["outcomes"][0]["done"]
    assert r"\x1b]0;owned" in ask(cluster, OTHER_USER, text)["error"]["text"]
    shown = [cluster.run(command) for command in (
        "showq", f"checkjob {job}", "checknode n1", "diagnose -p", "showres", "wikiquery timeline",
        "wikiquery limits", f"wikiquery job {job}")]
    cluster.cancel(job)
    cluster.wait_for_log(f"job {job} ended")
    assert r"given QOS \x1b]0;owned\x07\xc2\x9b\x0aforged line" in cluster.log()
    bridge = [line for line in cluster.log("wikibridge").split("\n") if "wikibridge: " in line]
    for output in (*shown, cluster.run("wikiquery jobs --finished"), cluster.log(), *bridge):
        assert output.replace("\n", "").isprintable() and "\nforged" not in output


def test_forged_events_cost_few_polls(cluster):
    began, before = time.monotonic(), cluster.query("status")["passes"]
    for _ in range(3000):
        with cluster.sandbox.connect(EVENT_PORT) as connection:
            connection.send(b"1234\0")
    passes = cluster.query("status")["passes"] - before
    assert 1 <= passes <= 12 + 10 * (time.monotonic() - began)


def configuration(cluster, name, lines):
    path = cluster.dir / name
    path.write_text((cluster.dir / "wikisched.conf").read_text() + lines + "\n")
    return path


def test_a_user_who_takes_the_port_fools_no_client(cluster):
    """Neither with a signature of their own nor by asking for a credential that they can read."""
    def signed(request):
        parts = b"wikisched 1 reply", b"wiki2", b"SC=0 ARG=0#", credential_of(request)
        return b"SIG=1 CRED=%s DT=SC=0 ARG=0#" % sign(cluster, OTHER_USER, *parts)

    def readdressing(_):
        return b"TS=1 AUTH=x DT=SC=-422 UID=%d RESPONSE=" % pwd.getpwnam(OTHER_USER).pw_uid

    def unsigned(_):
        return b"TS=1 AUTH=root DT=SC=0 ARG=0#"

    path = configuration(cluster, "impostor.conf", f"RMCFG[slurm] PORT={MOCK_PORT}")
    with cluster.sandbox.listen(MOCK_PORT) as port:
        for answer, words in [(signed, "not trusted"), (readdressing, "not trusted"),
                              (unsigned, "no MUNGE signature")]:
            client = cluster.spawn(["wikiquery", "--config", path, "raw", "CMD=GETNODES"],
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            with port.accept()[0] as connection:
                request = read_frame(connection)
                assert munge(cluster, "unmunge", credential_of(request), OTHER_USER) is None
                connection.sendall(frame(answer(request)))
            output, errors = client.communicate()
            assert (client.returncode, output) == (1, "") and words in errors


def test_a_client_learns_which_trusted_user_serves(cluster):
    path = configuration(cluster, "guess.conf", f"SERVERUSER {THIRD_USER}")
    assert cluster.succeeds(["wikiquery", "--config", path, "status"], user=OTHER_USER)


def test_the_daemon_serves_and_stops_while_munged_hangs(cluster):
    request = signed_request(cluster, None, "control", QUERIES["control"])
    with cluster.frozen("munged"), contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(cluster.sandbox.connect(CONTROL_PORT)).sendall(frame(request))
        assert_turned_away(exchange(cluster, "control", frame(b"hello")), b"not a wiki2 request")
        assert cluster.stop("wikisched") == 0
    cluster.start_daemon("wikisched")
