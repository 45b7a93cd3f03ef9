"""The server of `wikiquery web`: whom it answers, and what. test_web_page.py has the page."""
import json
import re
import socket

import pytest

from cluster import OTHER_USER, THIRD_USER
from web_server import WebServer

PORTAL = "https://portal.example.org"


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    return make_shared_cluster(settings={"PrivateData": "jobs"})


@pytest.fixture(scope="module")
def job(cluster):
    return cluster.running("-J secret-plans -n3 -w n1", user=THIRD_USER)


@pytest.fixture(scope="module")
def server(cluster):
    server = WebServer(cluster)
    yield server
    assert server.stop() == 0


def status_of(server, *arguments, **keywords):
    return server.request(*arguments, **keywords)[0].status


def test_it_listens_on_loopback_with_a_new_token_each_time(cluster, server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{48}", server.url)
    with cluster.sandbox.network(), pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))
    second = WebServer(cluster)
    assert status_of(second, f"/?token={server.token}") == 403
    assert second.stop() == 0


def test_no_request_is_answered_without_the_token(server):
    wrong = ["", "?token", "?token=", f"?token={server.token[:-1]}", f"?token={server.token}0",
             f"?token={'0' * 48}", f"?other={server.token}"]
    for query in wrong:
        for method, path in (("GET", "/"), ("HEAD", "/"), ("POST", "/api"), ("GET", "/absent"),
                             ("OPTIONS", "/api")):
            response, text = server.request(path + query, method=method)
            assert response.status == 403 and server.token not in text, (method, path, query)
    assert status_of(server, f"/?token={server.token}") == 200
    assert status_of(server, f"/absent?token={server.token}") == 404


@pytest.mark.parametrize("headers, status", [
    ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),  # through ssh -L
    ({"Host": "[::1]:9999"}, 200),
    ({"Host": "other.example.org"}, 403),
    ({"Host": "localhost.example.org"}, 403),
    ({"Host": "127.0.0.1:80@example.org"}, 403),
    ({"Origin": "http://other.example.org"}, 403),
    ({"Origin": "http://127.0.0.1:1"}, 403),
    ({"Origin": "null"}, 403),
    ({"Origin": PORTAL}, 403),
])
def test_host_and_origin(server, headers, status):
    assert status_of(server, f"/?token={server.token}", **headers) == status
    assert status_of(server, f"/api?token={server.token}", '{"command": "status"}',
                     **headers) == status


def test_behind_a_proxy(cluster):
    server = WebServer(cluster, "--listen=0.0.0.0", "--port=8080", "--base-path=/node/n1/8080",
                       f"--origin={PORTAL}/")
    assert server.url == f"{PORTAL}/node/n1/8080/?token={server.token}"
    # Proxies differ in whether they pass on the path and the host.
    for base in ("/node/n1/8080", ""):
        for host in ("portal.example.org", f"{socket.gethostname()}:8080"):
            assert status_of(server, f"{base}/?token={server.token}", Host=host) == 200
            assert status_of(server, f"{base}/api?token={server.token}", '{"command": "status"}',
                             Host=host, Origin=PORTAL) == 200
    assert status_of(server, f"/?token={server.token}", Origin=f"{PORTAL}.example.com") == 403
    assert "cannot listen on port 8080" in cluster.attempt("wikiquery web --port 8080").stderr
    assert server.stop() == 0


def test_the_page_has_a_policy_that_allows_no_other_host(server):
    response, page = server.request(f"/?token={server.token}")
    policy = dict(rule.split(" ", 1)
                  for rule in response.headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["connect-src"] == "'self'"
    assert re.fullmatch(r"'nonce-\w{48}'", policy["script-src"])
    assert policy["script-src"][7:-1] not in server.request(f"/?token={server.token}")[1]
    assert server.token not in page


def test_it_changes_nothing_even_for_root(cluster, server, job):
    for command in ("cancel", "hold", "suspend", "pause", "stop", "reserve", "snapshot", "config"):
        assert server.ask(command, ids=[job])[0]["error"]["code"] == "denied"
    twice = f'{{"command": "status", "command": "cancel", "ids": ["{job}"]}}'
    assert status_of(server, f"/api?token={server.token}", twice) == 400
    assert cluster.state(job) == "RUNNING" and not cluster.query("status")["paused"]


def test_each_user_sees_what_wikiquery_shows_them(cluster, server, job):
    own = WebServer(cluster, user=OTHER_USER)
    for command, details in (("queue", {"count": 9}), ("plan", {}), ("job", {"id": job})):
        assert "secret-plans" in json.dumps(server.ask(command, **details))
        assert "secret-plans" not in json.dumps(own.ask(command, **details))
    assert own.ask("queue", search="secret")[0]["counts"]["active"] == 0
    assert own.ask("doctor")[0]["error"]["code"] == "denied"
    assert server.ask("doctor")[0]["checks"]
    assert own.stop() == 0
    assert "secret-plans" in cluster.run("wikiquery web --html -")
    assert "secret-plans" not in cluster.run("wikiquery web --html -", user=OTHER_USER)


def test_a_pasted_script_gets_the_answer_of_try(cluster, server, job):
    script = "#!/bin/sh\r\n#SBATCH -N2 -n8\r\n#SBATCH\t--time=30\r\nsrun hostname\r\n"
    (cluster.out / "pasted.sh").write_text(script)
    [answer], expected = server.ask("try", script=script), cluster.query("try pasted.sh")
    for key in ("request", "starts_now", "task_map", "time_limit_seconds"):
        assert answer[key] == expected[key]
    assert "--time" in server.ask("try", script="#SBATCH --time=soon")[0]["error"]["text"]


def test_bad_questions_are_refused_and_the_server_goes_on(server):
    path = f"/api?token={server.token}"
    for body in ("", "[]", "{", '{"command": "a\\u0000"}', "[" * 100000):
        assert status_of(server, path, body) == 400
    assert status_of(server, path, "", **{"Content-Length": str(2 << 20)}) == 413
    assert status_of(server, path) == 405
    assert server.ask(7)[0]["error"]["code"] == "denied"
    assert server.ask("queue", sort=[])[0]["error"]["code"] == "bad_request"
    assert server.ask("status")[0]["ok"]


@pytest.mark.parametrize("options, complaint", [
    ("--base-path node", "--base-path must look like"),
    ("--base-path '/a b'", "--base-path must look like"),
    ("--origin portal.example.org", "--origin must look like"),
    ("--port 65536", "--port must be a whole number"),
    ("--html x --port 1", "--port is for the server"),
    ("--html /absent/x", "cannot write /absent/x"),
])
def test_bad_options(cluster, options, complaint):
    done = cluster.attempt(f"wikiquery web {options}")
    assert done.returncode and complaint in done.stderr
