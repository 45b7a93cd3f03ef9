"""The cluster that contrib/demo shows. Usage: demo.py PREFIX [--shell | --web]"""
import signal
import socket
import sys

import busy_site
from cluster import OTHER_USER, Cluster, wait_for
from web_server import WebServer, forward_port

NODES = {"n1": "CPUs=2", "n2": "CPUs=4", "n3": "CPUs=8 Feature=big",
         "n4": "CPUs=8 Feature=big Gres=gpu:2"}
PARTITIONS = ["batch Nodes=ALL Default=YES", "small Nodes=n[1-2]"]
POLICY = """NODEALLOCATIONPOLICY MINRESOURCE
FSPOLICY DEDICATEDPS
FSWEIGHT 10
FSUSERWEIGHT 1
USERCFG[DEFAULT] FSTARGET=50"""
REQUESTS = ["-N2 -p small", "-n6 -p small", "-N2 -n6 -C big", "-N3 -n10", "-n2 --gres=gpu:2"]
WELCOME = f"""
You are root on the throwaway cluster, and `exit` ends it. Some things to try:

  srun -N2 -n5 printenv SLURMD_NODENAME
  sbatch -n20 -t 30 --wrap 'sleep 600'           twice, and then: wikiquery jobs
  runuser -u {OTHER_USER} -- sbatch --wrap 'sleep 60'   a job of another user
  wikiquery --help; wikictl --help; showq
  tail -f ../wikisched.log
  edit $WIKISCHED_CONF, and then: wikictl reload
"""


def show(cluster, command):
    print(f"\n$ {command}\n{cluster.run(command)}")


def show_configuration(cluster):
    print("\nThese lines are all that slurm.conf has for wikisched:\n")
    under_backfill = cluster.slurm_conf_lines(wiki2=False)
    for line in (cluster.dir / "slurm.conf").read_text().splitlines():
        if line not in under_backfill:
            print(f"  {line}")
    print("\nPluginDir is needed only because the demo installs nothing in Slurm's own folder.")


def tour(cluster):
    print("\nWhere the tasks of each srun ran:\n")
    for options in REQUESTS:
        tasks = sorted(cluster.task_map(options).items())
        print(f"  srun {options:20}" + " + ".join(f"{count} on {node}" for node, count in tasks))

    print("\nA wide job waits for a long one, and a short one fills the gap:")
    cluster.running("-J long -t 60 -N2 -n16 -C big")
    wide = cluster.submit("-J wide -t 30 -N4 -n22")
    cluster.running("-J short -t 20 -n4")
    show(cluster, "wikiquery jobs")
    show(cluster, f"wikiquery job {wide}")
    wait_for(lambda: ": " in cluster.field(wide, "%r"), "squeue to show wikisched's reason")
    show(cluster, "squeue --start -o '%5i %6j %20S %8Y %r'")
    print(f"\nThe log:\n\n{cluster.log()}", end="")


def shell(cluster):
    print(WELCOME)
    startup = cluster.dir / "bashrc"
    startup.write_text("PS1='demo:\\W# '\n")
    # A terminal of its own gives the shell job control inside the cluster's namespaces.
    command = (["script", "--quiet", "--command", f"bash --rcfile {startup}", "/dev/null"]
               if sys.stdin.isatty() else ["bash"])
    cluster.spawn(command, stdin=None, start_new_session=False, env={"SHELL": "/bin/sh"}).wait()


def web(cluster):
    busy_site.start(cluster)
    server = WebServer(cluster, user=busy_site.READER)
    port = forward_port(cluster, server.port)
    print(f"\nThe page is at this address, as the user {busy_site.READER} sees it:\n\n"
          f"    http://127.0.0.1:{port}/?token={server.token}\n\n"
          f"If your browser is on another computer, run this there first:\n\n"
          f"    ssh -N -L {port}:127.0.0.1:{port} {socket.gethostname()}\n\n"
          "Jobs come and go until you press Ctrl-C.")
    busy_site.keep_busy(cluster)


def main(prefix, *options):
    sys.stdout.reconfigure(line_buffering=True)
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in endings:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        cluster = (Cluster(prefix, **busy_site.SITE) if "--web" in options else
                   Cluster(prefix, NODES, partitions=PARTITIONS, policy=POLICY, wiki_conf=None))
    except OSError as error:
        sys.exit(f"demo: {error}")
    try:
        print(f"Starting munged, slurmctld, {len(cluster.nodes)} slurmd and wikisched "
              f"in {cluster.dir}")
        if "--web" in options:
            return web(cluster)
        cluster.start()
        show_configuration(cluster)
        show(cluster, "wikiquery nodes")
        (shell if "--shell" in options else tour)(cluster)
    except AssertionError as error:
        sys.exit(f"demo: {error}\n{cluster.log('slurmctld')[-2000:]}{cluster.log()[-2000:]}")
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_IGN)
        cluster.close()
        print("\nThe cluster is stopped, and its folder removed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
