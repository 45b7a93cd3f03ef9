"""`wikisim --site` on a controller that runs Slurm's own backfill."""
import json
import stat

from cluster import OTHER_USER, wait_for


def test_it_reads_the_history_and_the_limits_and_writes_a_private_report(make_cluster):
    cluster = make_cluster({"n1": "CPUs=4"}, wiki2=False, scheduler=False, accounting=[
        "add account lab", f"add user {OTHER_USER} account=lab MaxJobs=1 GrpTRESMins=cpu=999"])
    assert "no finished job in the last 90 days" in cluster.attempt("wikisim --site").stderr
    for _ in range(2):
        cluster.submit(script="sleep 2", user=OTHER_USER)
    wait_for(lambda: cluster.run("sacct -aXn -o state").count("COMPLETED") == 2, "both to end")

    real, slurm, ours = json.loads(cluster.run("wikisim --site --json"))["results"]
    assert [result["jobs"] for result in (real, slurm, ours)] == [2, 2, 2]
    assert real["max_wait_seconds"] > 0
    # Only the user's limit can have made a job wait on four idle CPUs.
    assert slurm["max_wait_seconds"] == ours["max_wait_seconds"] > 0
    report = cluster.out / "wikisim.html"
    assert all(text in report.read_text() for text in ("on throwaway", "<th>lab</th>", "Budgets"))
    assert stat.S_IMODE(report.stat().st_mode) == 0o600

    refused = cluster.attempt(f"wikisim --site --html {cluster.dir}/slurm.conf")
    assert "will not be overwritten" in refused.stderr
    cluster.stop("slurmdbd")
    assert "sacct failed" in cluster.attempt("wikisim --site").stderr
