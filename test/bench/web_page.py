"""The web page in a headless Chromium, on the large workload of workload.c."""
import argparse
import os
import re
import statistics
import threading
import time
from pathlib import Path

import browser as chromium
from busy_site import add_users
from cluster import Cluster, wait_for
from made_up import LARGE, after_pass, daemon_on_mock
from measure import cpu_seconds, duration, heading, row, seconds_taken
from web_server import WebServer

READER = "user0"  # who has the most jobs
LOADS, READERS, ROUNDS, ROUND_SECONDS = 3, 10, 3, 30
# From the click until a frame with the view has been painted.
SHOW = """const [view, done] = arguments, began = performance.now();
    new MutationObserver(() => requestAnimationFrame(() => setTimeout(() =>
        done([(performance.now() - began) / 1000, document.querySelector(".message")]))
    )).observe(frame.main, {attributeFilter: ["data-place"]});
    location.hash = `#/${view}`;"""
FRAMES = """const [rows, done] = arguments, times = [];
    planChart.showNodes(0, rows || Infinity);
    (function step() {
        times.push(performance.now());
        planChart.scroller.scrollTop += 40;
        planChart.showTime(planChart.from + planChart.span / 400, planChart.span);
        if (times.length <= 60)
            requestAnimationFrame(step);
        else
            done(times.slice(1).map((time, i) => (time - times[i]) / 1000));
    })();"""


def page_cpu(page: chromium.Browser) -> float:
    """Of the thread that runs the page's scripts, lays it out and paints it."""
    metrics = page.devtools("Performance.getMetrics")["value"]["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def set_poll_interval(cluster: Cluster, seconds: int) -> None:
    """Returns after a new pass, for which the daemon has no answer cached."""
    passes = cluster.query("status")["passes"]
    cluster.write_policy(re.sub(r"RMPOLLINTERVAL \d+\n$", f"RMPOLLINTERVAL {seconds}\n",
                                cluster.policy))
    cluster.run("wikictl reload")
    after_pass(cluster, passes + 1)


def loop_cpu(cluster: Cluster) -> float:
    """Of the daemon's first thread, which answers queries. No pass runs meanwhile."""
    pid = cluster.pid("wikisched")
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def time_views(cluster: Cluster, server: WebServer, page: chromium.Browser) -> None:
    job = server.ask("queue", standing="queued", offset=100, count=1)[0]["jobs"][0]["id"]
    meters = (lambda: page_cpu(page), lambda: cpu_seconds(server.process.pid),
              lambda: loop_cpu(cluster))
    heading("View", "Shown after", "CPU: page", "wikiquery", "daemon")
    for view in ("mine", "plan", f"job/{job}", "queue?sort=name&search=1&page=100", "now", "shares",
                 "health"):
        samples = []
        for _ in range(LOADS):
            page.open(server.url, "absent")
            page.run("clearTimeout(frame.refreshTimer)")
            page.devtools("Performance.enable")
            set_poll_interval(cluster, 3600)
            wait_for(lambda: not cluster.query("status")["actions_in_flight"], "the starts to end")
            before = [meter() for meter in meters]
            seconds, message = page.driver.execute_async_script(SHOW, view)
            samples.append([seconds, *(meter() - start for meter, start in zip(meters, before))])
            assert not message and not page.errors(), page.texts("main")
        row(f"`#/{view}`", *(duration(statistics.median(each)) for each in zip(*samples)))


def time_frames(server: WebServer, page: chromium.Browser) -> None:
    heading("Nodes in the chart", "Median frame", "95th percentile", "CPU: page")
    page.open(server.url, "plan")
    page.run("clearTimeout(frame.refreshTimer)")
    page.devtools("Performance.enable")
    for rows in (25, 80, 1000, LARGE["nodes"]):
        before = page_cpu(page)
        frames = sorted(page.driver.execute_async_script(FRAMES, rows))
        row(rows, duration(statistics.median(frames)), duration(frames[len(frames) * 95 // 100]),
            duration((page_cpu(page) - before) / len(frames)))


def read(server: WebServer, number: int, stop: threading.Event) -> None:
    """Asks for the plan, the queue or the waits as often as the page does."""
    question = ('{"command": "plan"}', '{"command": "queue", "sort": "name"}',
                '{"command": "free", "table": true}')[number % 3]
    pause = 5 * number / READERS
    while not stop.wait(pause):
        taken = seconds_taken(lambda: server.request(f"/api?token={server.token}", question))
        pause = min(max(5, 30 * taken), 30)


def time_starts(cluster: Cluster, server: WebServer) -> None:
    log, delays = cluster.dir / "start-delays", {0: [], READERS: []}
    for readers in [*delays] * ROUNDS:
        stop = threading.Event()
        threads = [threading.Thread(target=read, args=(server, i, stop)) for i in range(readers)]
        os.truncate(log, 0)
        for thread in threads:
            thread.start()
        time.sleep(ROUND_SECONDS)
        delays[readers] += map(float, log.read_text().split())
        stop.set()
        for thread in threads:
            thread.join()
    heading("Readers", "Passes with starts", "From poll to first start: median", "90th percentile")
    for readers, times in delays.items():
        row(readers, len(times), duration(statistics.median(times)),
            duration(sorted(times)[len(times) * 9 // 10]))


def views(setup: argparse.Namespace) -> None:
    """The web page, with 10,000 nodes and 100,000 waiting jobs"""
    if chromium.MISSING:
        return print(f"Skipped: it {chromium.MISSING}.")
    with daemon_on_mock(setup, LARGE) as (cluster, _):
        after_pass(cluster, 3)
        add_users(cluster, [READER])
        server = WebServer(cluster, user=READER)
        with chromium.running_browser(cluster) as page:
            time_views(cluster, server, page)
            print()
            time_frames(server, page)
        print()
        set_poll_interval(cluster, 1)
        time_starts(cluster, server)
