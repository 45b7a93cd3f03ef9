"""The page of `wikiquery web`, in a headless Chromium, on a real Slurm."""
import re
import shlex
import signal
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

import browser as chromium
from cluster import OTHER_USER, THIRD_USER, wait_for
from web_server import WebServer

pytestmark = pytest.mark.skipif(chromium.MISSING is not None, reason=str(chromium.MISSING))

ZONE = "Asia/Kathmandu"
MARKUP = "</script><img/src=x/onerror=alert(1)><!--'\"&amp;"
NODES = {f"n{number}": "CPUs=4 RealMemory=4000" for number in range(1, 7)}
PARTITIONS = ["batch Nodes=n[1-4] Default=YES", "spare Nodes=n[5-6]"]
ACCOUNTS = ["add account science", "add account lab parent=science GrpTRES=cpu=40",
            f"add user {OTHER_USER},{THIRD_USER} account=lab"]
TAB, ENTER, LEFT = "\ue004", "\ue007", "\ue012"


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    return make_shared_cluster(
        NODES, partitions=PARTITIONS, accounting=ACCOUNTS, policy="RMPOLLINTERVAL 2\n",
        settings={"PriorityType": "priority/multifactor", "PriorityWeightJobSize": 1000})


@pytest.fixture(scope="module")
def server(cluster):
    return WebServer(cluster, "--base-path=/node/n1/8080", user=OTHER_USER)


@pytest.fixture(scope="module")
def shared_browser(cluster):
    with chromium.running_browser(cluster, ZONE) as browser:
        yield browser


@pytest.fixture
def page(shared_browser):
    shared_browser.set_screen()
    yield shared_browser
    assert shared_browser.errors() == []


@pytest.fixture(scope="module")
def jobs(cluster):
    """n1 and n2 run jobs, n3 and n4 are kept for a wide job, n5 is drained, and n6 is idle."""
    cluster.run("scontrol update nodename=n5 state=drain reason=fan")
    cluster.run("scontrol create reservation reservationname=repair users=root nodes=n[1-2] "
                "flags=maint starttime=now+20hours duration=60")
    ids = {"long": cluster.running("-J long -t 120 -n4 -w n1", user=OTHER_USER),
           "markup": cluster.running(f"-J {shlex.quote(MARKUP)} -t 90 -n4 -w n2", user=THIRD_USER),
           "wide": cluster.submit("-J wide -t 60 -N4 -n16 --mem=4000", user=THIRD_USER)}
    wait_for(lambda: cluster.query(f"job {ids['wide']}")["node_list"], "a planned start")
    ids["patient"] = cluster.submit("-J patient -t 300 -n2", user=OTHER_USER)
    wait_for(lambda: cluster.query(f"job {ids['patient']}")["would_start_now_if"], "advice")
    return ids


def keys(page, *presses):
    chromium.webdriver.ActionChains(page.driver).send_keys(*presses).perform()


def chart(page, expression):
    return page.run(f"return planChart.{expression}")


def mouse(page, kind, x, y, **more):
    """At a point of the chart."""
    corner = chart(page, "canvas.getBoundingClientRect()")
    page.devtools("Input.dispatchMouseEvent", type=kind, x=corner["x"] + x, y=corner["y"] + y,
                  **more)


def click_chart(page, x, y):
    for kind in ("mousePressed", "mouseReleased"):
        mouse(page, kind, x, y, button="left", clickCount=1)


def drawn(page):
    """{(kind, id or words): names of its first and last node}"""
    return {(kind, name): nodes for kind, name, *nodes in chart(page, """boxes.map(box => [
        box.booking.kind, box.booking.id || box.booking.name,
        planChart.nodes[box.firstNode].name, planChart.nodes[box.lastNode].name])""")}


def test_an_empty_cluster_and_an_unknown_job(cluster, server, page):
    assert not cluster.queue(), "this test must run before those that use `jobs`"
    page.open(server.url)
    page.wait_for_text(f"{OTHER_USER} has no running or waiting jobs")
    for view, text in (("queue", "The queue is empty"), ("plan", "6 nodes\nnot asked for"),
                       ("job/999", "There is no job 999"), ("job/x", "is not a job id"),
                       ("absent", "This address names no view")):
        page.go(view)
        page.wait_for_text(text)


def test_my_jobs_give_the_reason_and_the_times_in_the_readers_zone(cluster, server, page, jobs):
    page.open(server.url)
    [card] = page.texts("article")
    assert "patient" in card and f"It would delay job {jobs['wide']}" in card
    assert "long" in page.texts("td a")[0] and "wide" not in page.texts("main")[0]

    def shows_the_daemons_times():
        page.run("refresh()")
        job, tiles = cluster.query(f"job {jobs['patient']}"), page.texts(".tile")
        return all(f"{datetime.fromtimestamp(job[key], ZoneInfo(ZONE)):%H:%M}" in tile
                   for key, tile in zip(("likely_start_time", "start_by_time"), tiles))
    wait_for(shows_the_daemons_times, "the likely start and the bound")


@pytest.mark.parametrize("options, setting", [
    ("-t 200 -n2", "TimeLimit"), ("-t 30 -N3 -n6", "NumNodes"), ("-t 30 -N3", "NumNodes"),
    ("-t 30 -n5 -c2", "NumTasks"), ("-t 200 -n2", "Partition"),
    ("-t 30 --mem=2000", "MinMemoryNode"), ("-t 30 --mem-per-cpu=2000", "MinMemoryCPU"),
    ("-t 30 --hold", "release"),
])
def test_the_copied_line_starts_the_job(cluster, server, page, jobs, options, setting):
    others = [cluster.running("-t 30 -N2 --mem=3000", user=THIRD_USER)] if "Mem" in setting else []
    job = cluster.submit(f"{options} --nice=5000", user=OTHER_USER)
    page.visit(server.url, f"job/{job}")
    page.devtools("Browser.grantPermissions",
                  permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    page.find(f"button[aria-label*='{job} {setting}='], [aria-label$='{setting} {job}']").click()
    copied = wait_for(lambda: re.fullmatch(rf"scontrol \w+ (JobId=)?{job}\b.*", page.run(
        "return navigator.clipboard.readText()")), "the line to be copied")
    cluster.run(copied[0], user=OTHER_USER)
    cluster.wait_for_state(job, "RUNNING")
    cluster.cancel(job, *others)


def test_the_plan_says_why_nodes_are_idle(cluster, server, page, jobs):
    wait_for(lambda: cluster.query("status")["jobs"]["completing"] == 0 and
             cluster.query("status")["nodes"]["busy"] == 2, "other tests' jobs to end")
    page.visit(server.url, "plan?span=86400")
    assert drawn(page).items() >= {
        ("running", jobs["long"]): ["n1", "n1"], ("planned", jobs["wide"]): ["n1", "n4"],
        ("kept", f"Kept free for job {jobs['wide']}"): ["n3", "n4"],
        ("down", "Drained: fan"): ["n5", "n5"], ("reservation", "repair"): ["n1", "n2"],
        ("idle", "Idle: no job is waiting for it"): ["n6", "n6"]}.items()
    assert page.texts(".causes b") == ["2 nodes", "2 nodes", "1 node", "1 node"]
    for setting, names in ((f"job={jobs['markup']}", "n2"), ("partition=spare", "n5 n6"),
                           (f"user={THIRD_USER}", "n1 n2 n3 n4"), ("account=lab", "n1 n2 n3 n4"),
                           ("cause=kept", "n3 n4")):
        page.go(f"plan?{setting}")
        wait_for(lambda: chart(page, "nodes.map(node => node.name)") == names.split(), setting)


def test_the_plan_zooms_and_a_click_opens_a_job(server, page, jobs):
    page.open(server.url, "plan")
    page.find("[data-span='2419200']").click()
    assert chart(page, "span") == 28 * 86400
    page.find("[data-span='21600']").click()
    mouse(page, "mouseWheel", 200, 20, deltaX=0, deltaY=-100, modifiers=2)
    wait_for(lambda: chart(page, "span") < 21600, "Ctrl and the wheel to zoom")
    before = chart(page, "from")
    mouse(page, "mousePressed", 600, 20, button="left", clickCount=1)
    mouse(page, "mouseMoved", 560, 20, button="left")
    mouse(page, "mouseReleased", 560, 20, button="left", clickCount=1)
    view = [chart(page, "from"), chart(page, "span")]
    assert view[0] > before and "#/plan" in page.driver.current_url

    box = chart(page, f"draw() ?? planChart.boxes.find(box => box.booking.id === '{jobs['long']}')")
    click_chart(page, box["right"] - 5, box["top"] + 5)
    page.wait_for_text("Progress")
    assert page.driver.current_url.endswith(f"#/job/{jobs['long']}")
    page.driver.back()
    page.find(".chart canvas")
    assert [chart(page, "from"), chart(page, "span")] == pytest.approx(view, abs=1)


def test_the_keyboard_alone_reaches_a_job_in_the_plan(server, page, jobs):
    page.open(server.url)
    keys(page, TAB * 4, ENTER)
    page.find(".chart canvas")
    # Four filters, four counts of nodes and nine buttons come first.
    keys(page, TAB * 18)
    assert chart(page, "scroller === document.activeElement")
    span = chart(page, "span")
    keys(page, "+-fff")
    wait_for(lambda: "1 to 1 of 6 nodes" in page.texts(".node-zoom")[0], "one node")
    assert chart(page, "span") == pytest.approx(span)
    keys(page, "n")
    page.wait_for_text(f"{jobs['long']} long", ".tip")
    keys(page, ENTER)
    page.wait_for_text("long", "h1")


def test_a_waiting_jobs_page(server, page, jobs):
    page.visit(server.url, f"job/{jobs['wide']}")
    cards = dict(card.split("\n", 1) for card in page.texts(".card"))
    assert re.search(r"Tasks\s+16\s+Memory per node\s+3.9 GB", cards["Request"])
    assert re.findall(r"(n\d)\s+4 tasks", cards["Where its tasks would go"]) == list(NODES)[:4]
    assert re.search(r"Too few free CPUs\s+2 nodes\s+n\[1-2\]",
                     cards["Which nodes could run it now"])
    assert re.search(rf"long {jobs['long']}.*{jobs['markup']}", cards["In its way"], re.DOTALL)
    assert re.search(r"Job size\s+\+\d+", cards["Priority"]) and "Submitted" in cards["History"]


def test_an_array_is_one_entry_and_a_component_names_its_job(cluster, server, page, jobs):
    array = cluster.submit("-J sweep --array=1-30 -n4 -t 300 -w n1", user=OTHER_USER)
    whole = cluster.submit("-J pair -t 300 -w n1 : -t 300 -p spare", user=OTHER_USER)
    wait_for(lambda: cluster.succeeds(f"wikiquery job {int(whole) + 1}"), "both to be seen")
    assert f"heterogeneous job {whole}," in cluster.run(f"wikiquery job {int(whole) + 1}")
    cluster.run(f"wikiquery web --html {cluster.out}/folded.html", user=OTHER_USER)
    for url in (f"file://{cluster.out}/folded.html", server.url):
        page.open(url, "mine")
        cards = page.texts("article")
        sweeps = [re.search(r"(\d+) more task|$", card)[1] for card in cards if "sweep" in card]
        assert len(sweeps) <= 2 and sum(1 + int(more or 0) for more in sweeps) == 30
        assert any(f"Component 2 of 2 of the heterogeneous job {whole}." in card for card in cards)
    cluster.run(["scancel", array, whole])
    wait_for(lambda: len(cluster.query("jobs")["jobs"]) == len(jobs), "both to go")


def test_the_queue_is_live_and_keeps_the_readers_place(cluster, server, page, jobs):
    page.set_screen((1280, 300))
    page.visit(server.url, "queue")
    page.find("th a[href*='sort=name']").click()
    wait_for(lambda: page.texts("td.name") == [MARKUP, "long", "patient", "wide"], "a sort")
    page.find("[data-setting=search]").send_keys("PAT", LEFT)
    wait_for(lambda: page.texts("td.name") == ["patient"], "a search")
    page.run("scrollTo(0, 90); window.row = document.querySelector('tbody tr')")
    place = "return [scrollY, document.activeElement.selectionStart, row.isConnected]"
    assert page.run(place) == [90, 2, True]
    job = cluster.submit("-J patch --hold", user=THIRD_USER)
    wait_for(lambda: page.texts("td.name") == ["patch", "patient"], "the page to refresh itself")
    assert page.run(place) == [90, 2, True]
    page.go("queue?standing=blocked")
    wait_for(lambda: page.texts("td.name") == ["patch"], "a filter")
    cluster.cancel(job)


def test_what_can_start_now(server, page, jobs):
    page.visit(server.url, "now")
    assert "Now" in page.texts("td.wait") and page.texts("td.wait[class*=level]")
    for script, text in (("#SBATCH -n2 -t 10", "It would start now"),
                         ("#SBATCH -N3 -t 10", "#SBATCH --nodes=2"),
                         ("#SBATCH -N3 -t soon", "'soon'")):
        page.run("document.querySelector('#script').select()")
        page.devtools("Input.insertText", text=f"#!/bin/sh\n{script}")
        page.find("[data-try]").click()
        page.wait_for_text(text, ".trial")


def test_the_account_tree_shows_usage_against_limits(server, page, jobs):
    page.visit(server.url, f"shares?search={OTHER_USER}")
    assert page.texts(".branch") == ["root", "science", "lab", f"★ {OTHER_USER}"]
    assert re.match(r"CPUs GrpTRES\s+8 of 40", page.texts(".limits li")[0])


def test_health_has_doctors_findings_only_for_root(cluster, server, page, jobs):
    page.visit(server.url, "health")
    page.wait_for_text("shown only to root")
    starts = cluster.query("status")["counters"]["starts"]
    assert f"Jobs started\n{starts}\n" in page.texts(".tiles")[0]
    assert "Estimates that held" in page.texts(".tiles")[0]
    roots = WebServer(cluster)
    page.visit(roots.url, "health")
    page.find("summary").click()
    page.wait_for_text("munged can encode")
    roots.stop()
    page.run("refresh()")
    page.wait_for_text("The connection to wikiquery web is lost")
    page.driver.get("about:blank")
    assert all("ERR_CONNECTION_REFUSED" in error for error in page.errors())


def test_every_view_fits_a_phone_and_shows_markup_as_text(cluster, server, page, jobs):
    """Both from the server and from a saved file."""
    cluster.run("wikiquery web --html saved.html", user=OTHER_USER)
    views = {"mine": "patient", "plan": "kept free", "queue?search=img": MARKUP,
             f"job/{jobs['markup']}": MARKUP, f"job/{jobs['wide']}": MARKUP, "now": "Now",
             "shares": "8 of 40", "health": "Working"}
    for url, scheme in ((server.url, "dark"), (f"file://{cluster.out}/saved.html", "light")):
        page.set_screen(chromium.PHONE, scheme)
        page.visit(url)
        for view, text in views.items():
            page.go(view)
            page.wait_for_text(text, "main")
            assert page.run("return [document.documentElement.scrollWidth, "
                            "document.images.length]") == [chromium.PHONE[0], 0], view
        ink = page.run("return getComputedStyle(document.body).color")
        assert (int(re.search(r"\d+", ink)[0]) > 128) == (scheme == "dark")
    page.wait_for_text("This is a saved page")
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_a_stale_answer_and_a_daemon_that_is_down(cluster, server, page, jobs):
    def refresh_until(text, selector=".notices"):
        wait_for(lambda: page.run("refresh()") or text in page.texts(selector)[0], text)

    page.visit(server.url)
    cluster.write_policy(f"{cluster.policy}RMCFG[slurm] TIMEOUT=1\n")
    cluster.kill("wikisched", signal.SIGTERM)
    refresh_until("The scheduler does not answer")
    assert "patient" in page.texts("main")[0]
    page.go("plan")
    page.wait_for_text("The scheduler does not answer", "main")
    assert "does not answer" in cluster.attempt("wikiquery web --html -").stderr

    cluster.start_daemon("wikisched")
    refresh_until("kept free", "main")
    assert page.texts(".notice") == []
    cluster.send_signal("wikibridge", signal.SIGSTOP)
    try:
        refresh_until("This is out of date")
    finally:
        cluster.send_signal("wikibridge", signal.SIGCONT)
