"""The bridge's commands, with the tests in the scheduler's place."""
import re
import signal
import subprocess

import pytest

from bridge_client import (ask, cpu_counts, job_record, order, parse_list, records, request_of,
                           slurm_request_of, start, wait_for_reason, wait_for_slurms_schedulers)
from cluster import EVENT_PORT, OTHER_USER, THIRD_USER, WIKI_PORT, wait_for

NODES = {"g1": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:a100:2,widget:4",
         "g2": "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:a100:2",
         "n1": "CPUs=8 Feature=fast", "n2": "CPUs=8 Feature=fast", "n3": "CPUs=8"}
PARTITIONS = ["batch Nodes=ALL Default=YES", "first Nodes=n1 MaxTime=60", "second Nodes=n[2-3]",
              "own Nodes=n3"]


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    cluster = make_shared_cluster(NODES, partitions=PARTITIONS, licenses="matlab:2",
                                  scheduler=False, wiki_conf=f"""AuthUsers={THIRD_USER}
                                  ExcludePartitions=own FallbackAfter=0""")
    yield cluster
    # A sanitized bridge reports its leaks as it exits.
    cluster.restart("wikibridge", signal.SIGTERM)


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


@pytest.mark.parametrize("options, wanted", {
    "": "MINNODES=1",
    "-N2": "MINNODES=2 MAXNODES=2",
    "-N1-4": "MINNODES=1 MAXNODES=4",
    "-n20": "MINNODES=1 TASKS=20",
    "-N2 -n5 -c2 --nice=7": "MINNODES=2 MAXNODES=2 TASKS=5 CPUSPERTASK=2 NICE=7",
    "-w n1,n2 --mincpus=3 --mem=500": "MINNODES=2 NODELIST=n[1-2] MINCPUS=3 MEMPERNODE=500",
    "-n8 --overcommit": "MINNODES=1 TASKS=1",
    "--gres=gpu:a100:2,widget -L matlab:2": "MINNODES=1 GRES=gpu:a100:2,widget:1 LICENSES=matlab:2",
    "--gres=gpu:1 -c1": "MINNODES=1 GRES=gpu:1 CPUSPERTASK=1",
    "--gpus=4": "MINNODES=1 GRESPERJOB=gpu:4",
    "-n2 --gpus=2 --cpus-per-gpu=3": "MINNODES=1 TASKS=2 GRESPERJOB=gpu:2 CPUSPERGPU=3",
    "--gpus-per-node=2 --mem-per-gpu=300": "MINNODES=1 GRES=gpu:2 MEMPERGPU=300",
}.items())
def test_the_request_is_reported_as_it_was_made(cluster, options, wanted):
    wanted = dict(word.split("=") for word in wanted.split())
    if "gpu" not in options:  # with GPUs and no -c, the partition's DefCpuPerGPU decides
        wanted.setdefault("CPUSPERTASK", "1")
    reported = request_of(cluster, cluster.submit(options))
    if "NODELIST" in reported:
        assert cluster.hosts(reported.pop("NODELIST")) == cluster.hosts(wanted.pop("NODELIST"))
    assert reported == wanted


def test_a_changed_request_is_reported(cluster):
    job = cluster.submit("-N1-4", user=OTHER_USER)
    cluster.run(f"scontrol update JobId={job} NumNodes=2-3 Licenses=matlab", user=OTHER_USER)
    assert request_of(cluster, job) == {"MINNODES": "2", "MAXNODES": "3", "CPUSPERTASK": "1",
                                        "LICENSES": "matlab"}


def test_nodes_partitions_licenses_and_reservations(cluster):
    cluster.run("scontrol create reservation ReservationName=some Users=root StartTime=now"
                " Duration=10 Nodes=g1 CoreCnt=3")
    try:
        state = records(cluster)
    finally:
        cluster.run("scontrol delete ReservationName=some")
    assert {key for kind, key in state if kind in ("reservation", "license")} == {"some", "matlab"}
    assert state["reservation", "some"]["SHARE"][0][:3:2] == ["g1", "6"]
    node = state["node", "g1"]
    assert (node["CPUS"], node["THREADS"], node["GRES"]) == ("8", "2", "gpu:a100:2,widget:4")
    assert state["partition", "first"]["MAXTIME"] == "3600"
    assert "PROBLEM" not in state["cluster", "throwaway"]


@pytest.mark.parametrize("options, tasks, cpus", [
    ("-N2 -n6", "n1*3:n2*3", {"n1": 3, "n2": 3}),
    ("-n6", "n2*4:n1:n3", {"n1": 1, "n2": 4, "n3": 1}),
    ("-n5 -c2", "n1:n1:n2*3", {"n1": 4, "n2": 6}),
    ("-N1-3", "n[1-3]", {"n1": 1, "n2": 1, "n3": 1}),
    ("-N2 -n6", "g[1-2]*3", {"g1": 4, "g2": 4}),
    ("-n8", "g1*2:g2*6", {"g1": 2, "g2": 6}),
    ("-N2 -n4 --threads-per-core=1", "g1:g2*3", {"g1": 2, "g2": 6}),
    ("-n6 -p first,second", "n2*2:n3*4", {"n2": 2, "n3": 4}),
])
def test_the_map_that_is_ordered_is_the_map_that_runs(cluster, options, tasks, cpus):
    if tasks == "g[1-2]*3" and cluster.slurm_version() >= (24, 11):
        pytest.skip("this Slurm fills one core before it takes another, so 3+3 is never planned")
    job = cluster.submit(options)
    start(cluster, job, tasks)
    assert cpu_counts(cluster, job) == cpus
    assert {share[0]: int(share[2]) for share in job_record(cluster, job)["SHARE"]} == cpus


def test_a_least_number_of_cpus_that_is_no_whole_number_of_tasks(make_cluster):
    cluster = make_cluster({"n1": "CPUs=8", "n2": "CPUs=6", "n3": "CPUs=8"}, scheduler=False)
    job = cluster.submit("-n3 -c4 --mincpus=5")
    start(cluster, job, "n1*2:n2")
    assert cpu_counts(cluster, job) == {"n1": 8, "n2": 5}


def test_an_allocation_names_its_memory_and_devices(cluster):
    job = cluster.submit("-n2 --mem-per-cpu=300 --gres=gpu:1,widget:2")
    start(cluster, job, "g1*2")
    host, tasks, cpus, memory, _, gres = job_record(cluster, job)["SHARE"][0]
    assert (host, tasks, cpus, memory, gres) == ("g1", "2", "2", "600", "gpu:a100:1,widget:2")


def test_a_batch_of_starts_that_share_nodes(cluster):
    array = cluster.submit("--array=1-50:2")
    wide = [cluster.submit("-n5") for _ in range(2)]
    starts = [f"start={wide[0]};SHARE=n1|2||||;SHARE=n2|3||||;",
              f"start={array}_7;SHARE=n1|1||||;", f"start={array}_8;SHARE=n1|1||||;",
              f"start={wide[1]};SHARE=n1|1||||;SHARE=n2|4||||;", f"start={array}_1;SHARE=n1|1||||;"]
    results = parse_list(order(cluster, "STARTJOBS EXT=1 ARG=5#" + "#".join(starts)))
    assert [result.get("KIND") for result in results.values()] == [None, None, "state", None, None]
    assert [cpu_counts(cluster, job) for job in wide] == [{"n1": 2, "n2": 3}, {"n1": 1, "n2": 4}]
    running = {job for job, state in cluster.queue().items() if state == "RUNNING"}
    assert running == {*wide, f"{array}_1", f"{array}_7"}


@pytest.mark.parametrize("options, tasks, words", [
    ("-n5 -C fast --nice=9 -p batch,second", "n2*2:n3*3", "BadConstraints"),
    ("-N1-3 -n6 --gres=gpu:2 -w g2", "g1*3:g2*3", "Resources"),
    ("-n9", "n1*9", "BadConstraints"),
    ("-n2 --hold", "n1*2", "JobHeldUser"),
    ("-n2 --begin=tomorrow", "n1*2", "BeginTime"),
    ("-n2 -x n1", "n1*2", "excludes"),
    ("-n2", "n1*3", "number of tasks"),
    ("-n2", "n1:nowhere", "does not know: nowhere"),
    ("-n2", "n[1-999999999]", "Invalid TASKLIST"),
])
def test_a_failed_start_leaves_the_job_as_it_was(cluster, options, tasks, words):
    start(cluster, cluster.submit("--gres=gpu:1"), "g1")
    job = cluster.submit(options, user=OTHER_USER)
    cluster.run(f"scontrol update JobId={job} AdminComment=ticket-7")
    before = slurm_request_of(cluster, job), job_record(cluster, job)
    reply = ask(cluster, f"STARTJOB ARG={job} TASKLIST={tasks}")
    assert not reply.startswith("SC=0") and words in reply
    assert (slurm_request_of(cluster, job), job_record(cluster, job)) == before
    assert cluster.state(job) == "PENDING"


def test_a_requeued_job_waits_again_with_its_own_request(cluster):
    job = cluster.submit("-N1-3 -n4 --nice=5 -p batch,second", user=OTHER_USER)
    before = slurm_request_of(cluster, job), request_of(cluster, job)
    start(cluster, job, "n2*2:n3*2")
    order(cluster, f"REQUEUEJOB ARG={job}")
    cluster.wait_for_state(job, "PENDING")
    assert (slurm_request_of(cluster, job), request_of(cluster, job)) == before
    order(cluster, f"MODIFYJOB ARG={job} MINSTARTTIME=1")
    wait_for_slurms_schedulers(cluster, "n1")
    assert cluster.state(job) == "PENDING"
    start(cluster, job, "n1*4")
    assert cpu_counts(cluster, job) == {"n1": 4}


def test_so_does_one_that_ran_across_a_restart_of_slurmctld(make_cluster):
    cluster = make_cluster(scheduler=False)
    job = cluster.submit("-N1-2 -n2")
    asked = request_of(cluster, job)
    start(cluster, job, "n1:n2")
    cluster.restart_slurmctld_with()
    cluster.run(f"scontrol requeue {job}")
    cluster.wait_for_state(job, "PENDING")
    wait_for(lambda: request_of(cluster, job) == asked, "its own request")
    cluster.run(f"scontrol update job={job} NumNodes=1-1")
    wait_for(lambda: request_of(cluster, job)["MAXNODES"] == "1", "the new end of its range")


def test_suspend_frees_cpus_and_resume_waits_for_them(cluster):
    victim, urgent = cluster.submit("-n8"), cluster.submit("-n2")
    start(cluster, victim, "n1*8")
    order(cluster, f"SUSPENDJOB ARG={victim}")
    assert cluster.state(victim) == "SUSPENDED"
    start(cluster, urgent, "n1*2")
    assert "KIND=passing" in ask(cluster, f"RESUMEJOB EXT=1 ARG={victim}")
    order(cluster, f"CANCELJOB ARG={urgent} TYPE=ADMIN COMMENT=\"not wanted\"")
    assert cluster.field(urgent, "%k") == "not wanted"
    cluster.wait_for_state(urgent, "CANCELLED")
    order(cluster, f"RESUMEJOB ARG={victim}")
    assert cluster.state(victim) == "RUNNING"
    assert "KIND=state" in ask(cluster, f"RESUMEJOB EXT=1 ARG={victim}")


def test_modify(cluster):
    job = cluster.submit()
    order(cluster, f"MODIFYJOB ARG={job} TIMELIMIT=45 NODES=2 JOBNAME=other GRES=gpu:1"
                   " HOSTLIST=g1:g2 COMMENT=\"needs NODES=3\"")
    assert cluster.field(job, "%l %j %k") == "45:00 other needs NODES=3"
    assert request_of(cluster, job).items() >= {"MINNODES": "2", "GRES": "gpu:1"}.items()
    assert ask(cluster, f"MODIFYJOB ARG={job} TIMELIMIT=soon").startswith("SC=-300")
    assert ask(cluster, f"MODIFYJOB ARG={job} PARTITION=nowhere").startswith("SC=-700")


def test_signal_and_notify(cluster):
    job = cluster.submit(
        script="trap 'echo signalled' USR1; echo ready; while :; do sleep .1; done")
    output = cluster.out / f"slurm-{job}.out"
    start(cluster, job, "n1")
    wait_for(lambda: output.exists() and "ready" in output.read_text(), "the script to begin")
    order(cluster, f"SIGNALJOB ARG={job} VALUE=SIGUSR1")
    order(cluster, f"NOTIFYJOB ARG={job} MSG=two words")
    wait_for(lambda: all(text in output.read_text() for text in ("signalled", "two words")), "both")


def test_will_run(cluster):
    job = cluster.submit("-n6 -C fast")
    assert re.fullmatch(rf"SC=0 ARG=STARTINFO={job} TASKS=6 STARTTIME=\d+ NODES=n2",
                        ask(cluster, f"JOBWILLRUN ARG={job} NODES=n[2-3]"))
    assert re.search(rf"STARTINFO={job}:6@\d+,n1$", ask(cluster, f"JOBWILLRUN ARG=JOBID={job},n1"))
    assert "not runable" in ask(cluster, f"JOBWILLRUN ARG={job} NODES=n3")
    assert list(cluster.queue()) == [job]


def test_stock_records_keep_users_text_harmless(cluster):
    job = cluster.submit("-N2 -n5 --comment='x\";ACCOUNT=\"other\";#9:STATE=Idle;'")
    reply = order(cluster, f"GETJOBS ARG=0:{job}")
    assert reply.startswith(f"SC=0 ARG=1#{job}:STATE=Idle;") and "TASKS=5;NODES=2;" in reply
    assert 'ACCOUNT="' not in reply
    assert order(cluster, f"GETJOBS ARG=9999999999:{job}") == f"SC=0 ARG=1#{job}:STATE=Idle;"
    reply = order(cluster, "GETNODES ARG=0:n[1-2]:nowhere")
    assert reply.startswith("SC=0 ARG=2#n1:STATE=Idle;") and "CCLASS=[batch:8][first:8];" in reply


def test_initialize_and_bad_requests(cluster):
    assert f"EPORT={EVENT_PORT} USEHOSTEXP=T" in order(cluster, "INITIALIZE ARG=USEHOSTEXP=T")
    assert order(cluster, "INITIALIZE ARG=USEHOSTEXP=F").endswith("USEHOSTEXP=F")
    for request, status in {"NONSENSE": -300, "GETJOBS ARG=ALL": -300, "STARTJOB ARG=1": -300,
                            "CANCELJOB ARG=1": -300, "SUSPENDJOB ARG=1,2": -300,
                            "STARTJOB ARG=999999 TASKLIST=n1": -700, "JOBADDTASK": -810}.items():
        assert ask(cluster, request).startswith(f"SC={status} "), request


def test_a_note_shows_in_squeue_until_it_is_cleared_or_the_job_starts(cluster):
    job = cluster.submit()
    job_record(cluster, job)  # a note for a job that the bridge has not seen is dropped

    def note(fields, wanted):
        order(cluster, f"SETNOTES EXT=1 ARG=1#note={job};{fields}")
        wait_for(lambda: cluster.run(f"squeue -h -j {job} -o '%r|%S|%Y'",
                                     env={"SLURM_TIME_FORMAT": "%s"}) == wanted, wanted)
    full = "SLURMREASON=Resources;REASON=needs%202;START=4000000000;NODES=n[1-2];"
    note(full, "Resources: needs 2|4000000000|n[1-2]")
    note("SLURMREASON=Priority;REASON=a%0Ab;", "Priority: a\\x0ab|N/A|(null)")
    note("", "None|N/A|(null)")
    note(full, "Resources: needs 2|4000000000|n[1-2]")
    start(cluster, job, "n1")
    assert cluster.field(job, "%r") == "None"


def test_a_note_does_not_hide_a_reason_of_slurms_own(cluster):
    held, waiting = cluster.submit("--hold"), cluster.submit()
    job_record(cluster, waiting)
    order(cluster, f"SETNOTES EXT=1 ARG=2#note={held};REASON=x;#note={waiting};REASON=y;")
    wait_for_reason(cluster, waiting, "Priority: y")
    assert cluster.field(held, "%r") == "JobHeldUser"


def test_every_kind_of_change_sends_an_event(cluster):
    job = cluster.submit()
    with cluster.sandbox.listen(EVENT_PORT) as port:
        port.settimeout(60)
        for command, event in [(f"scontrol hold {job}", b"1234\0"), (f"scancel {job}", b"1234\0"),
                               ("scontrol update Node=n3 State=DRAIN Reason=x", b"1234\0"),
                               ("scontrol update Node=n3 State=UNDRAIN", b"1234\0"),
                               ("scontrol update Partition=own MaxTime=99", b"1235\0")]:
            cluster.run(command)
            while True:
                with port.accept()[0] as connection:
                    if connection.recv(9) == event:
                        break


def test_a_silent_client_stalls_nobody(cluster):
    with cluster.sandbox.connect(WIKI_PORT) as silent:
        silent.sendall(b"00000100\nSIG=")
        start(cluster, cluster.submit(), "n1")


def test_slurm_schedules_an_excluded_partition_itself(cluster):
    cluster.running("-p own")


def test_only_the_users_that_wiki_conf_names_are_obeyed(cluster):
    job = cluster.submit(user=OTHER_USER)
    for request in (f"STARTJOB ARG={job} TASKLIST=n1", "GETSTATE EXT=1"):
        assert ask(cluster, request, OTHER_USER).startswith("SC=-423 ")
    assert cluster.state(job) == "PENDING"
    assert ask(cluster, f"STARTJOB ARG={job} TASKLIST=n1", THIRD_USER).startswith("SC=0 ")


def test_no_ordinary_user_can_make_slurm_start_a_job(cluster):
    for options in ("", "--hold", "--array=1-2", "-p batch,own"):
        job = cluster.submit(options, user=OTHER_USER)
        for change in ("Priority=4294967000", "StartTime=now", "Nice=5"):
            cluster.attempt(f"scontrol update JobId={job} {change}", user=OTHER_USER)
        for command in ("release", "top"):
            cluster.attempt(f"scontrol {command} {job}", user=OTHER_USER)
    assert not cluster.succeeds("srun --immediate true", user=OTHER_USER)
    wait_for_slurms_schedulers(cluster, "n1")
    assert list(cluster.queue().values()) == ["PENDING"] * 5


def test_a_waiting_srun_starts(cluster):
    srun = cluster.spawn("srun -n3 printenv SLURMD_NODENAME", stdout=subprocess.PIPE, text=True)
    job, = wait_for(cluster.queue, "srun to queue")
    assert "interactive" in job_record(cluster, job)["FLAGS"]
    start(cluster, job, "n1:n3*2")
    assert sorted(srun.communicate(timeout=60)[0].split()) == ["n1", "n3", "n3"]


def test_an_srun_that_names_some_of_its_nodes_and_no_tasks(cluster):
    srun = cluster.spawn("srun -N2 -c2 -w n1 -x g1 -C fast printenv SLURMD_NODENAME",
                         stdout=subprocess.PIPE, text=True)
    job, = wait_for(cluster.queue, "srun to queue")
    before = slurm_request_of(cluster, job)
    assert not ask(cluster, f"STARTJOB ARG={job} TASKLIST=n1:n3").startswith("SC=0")
    assert slurm_request_of(cluster, job) == before
    start(cluster, job, "n1:n2")
    assert sorted(srun.communicate(timeout=60)[0].split()) == ["n1", "n2"]


def test_a_new_job_in_a_long_queue_is_read_alone(make_cluster):
    def single_readings():
        counted = re.search(r"REQUEST_JOB_INFO_SINGLE .*count:(\d+)", cluster.run("sdiag"))
        return int(counted[1]) if counted else 0

    cluster = make_cluster(scheduler=False)
    array = cluster.submit("--array=1-700")
    cluster.run(f"scontrol update JobId={array}_[1-699] Nice=1")  # gives each its own record
    wait_for(lambda: len(records(cluster)) > 700, "the bridge to see them all")
    before = single_readings()
    job = cluster.submit()
    wait_for(lambda: single_readings() > before, "the new job to be read alone")
    start(cluster, job, "n1")
    cluster.run(f"scancel {array}_5")
    assert [fields["STATE"] for fields in records(cluster).values()
            if fields.get("ARRAYTASKS") == "5"] == ["removed"]
