"""The cluster of contrib/demo, on the prefix under test."""
import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest


@pytest.fixture
def demo(prefix, pytestconfig):
    if os.geteuid() != 0 or pytestconfig.getoption("slurm"):
        pytest.skip("the demo needs root, and uses the system's Slurm")
    return [sys.executable, "-B", Path(__file__).with_name("demo.py"), prefix]


def folder_of(output):
    return Path(re.search(r"wikisched in (\S+)", output)[1])


def test_the_tour(demo):
    output = subprocess.run(demo, capture_output=True, text=True, check=True, timeout=300).stdout
    assert "2 on n1 + 4 on n2" in output and "3 on n3 + 3 on n4" in output
    assert re.findall(r"^  (\w+)=", output, re.MULTILINE) == ["SchedulerType", "PluginDir"]
    assert not folder_of(output).exists()


@pytest.mark.long
def test_the_web_page_of_a_busy_site(demo):
    with subprocess.Popen([*demo, "--web"], stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        try:
            folder = folder_of(process.stdout.readline())
            address = next(line.strip() for line in process.stdout if "?token=" in line)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(address.replace("?", "api?"), b'{"command": "plan"}') as answer:
                rows = json.load(answer)[0]["rows"]
            assert {row[0] for row in rows} == {"node", "running", "planned", "reservation"}
            assert len({row[3] for row in rows if row[0] == "running"}) > 3
        finally:
            os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    assert not folder.exists()


def test_the_shell_and_ctrl_c(demo):
    with subprocess.Popen([*demo, "--shell"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, start_new_session=True) as process:
        folder = folder_of(process.stdout.readline())
        print("srun -w n2 printenv SLURMD_NODENAME", file=process.stdin, flush=True)
        assert "n2\n" in iter(process.stdout.readline, "")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    assert not folder.exists()
