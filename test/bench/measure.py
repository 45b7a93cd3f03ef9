"""What the benchmarks share: reading a process's costs, and printing tables."""
import contextlib
import ctypes
import re
import time
from pathlib import Path

from cluster import Cluster


def cpu_seconds(pid):
    """Of all its threads, in user and kernel mode."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, f"cannot read the CPU time of process {pid}")
    return time.clock_gettime(clock.value)


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024)


def seconds_taken(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"


def row(*cells):
    print("|", *(f"{cell:,} |" if isinstance(cell, int) else f"{cell} |" for cell in cells))


def heading(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


@contextlib.contextmanager
def running_cluster(setup, nodes, **keywords):
    with contextlib.closing(Cluster(setup.prefix, nodes, **keywords)) as cluster:
        yield cluster.start()
