"""What /proc tells of a process and its descendants."""

import contextlib
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SAMPLE_SECONDS = 0.05


def read(process: int, name: str) -> str:
    """Empty if the process has ended."""
    try:
        return Path(f"/proc/{process}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def fields_after_name(process: int) -> list[str]:
    return read(process, "stat").rpartition(")")[2].split()


def processor_time_of_children(ended: int) -> float:
    user, system = fields_after_name(ended)[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def children_by_parent() -> dict[int, list[int]]:
    children = defaultdict(list)
    for name in os.listdir("/proc"):
        if name.isdigit() and (fields := fields_after_name(int(name))):
            children[int(fields[1])].append(int(name))
    return children


def tree(root: int) -> list[int]:
    """Goes by parents, as providers run in process groups of their own."""
    children = children_by_parent()
    found, waiting = [], [root]
    while waiting:
        process = waiting.pop()
        found.append(process)
        waiting += children.get(process, [])
    return found


def memory_of_tree(root: int) -> dict[str, float]:
    rollups = "".join(read(process, "smaps_rollup") for process in tree(root))
    return {"total_rss_mib": summed_mib("Rss", rollups), "total_pss_mib": summed_mib("Pss", rollups)}


def summed_mib(field: str, rollups: str) -> float:
    return sum(int(kib) for kib in re.findall(rf"(?m)^{field}: +(\d+) kB", rollups)) / 1024


@contextlib.contextmanager
def peak_memory_of_tree(root: int) -> Iterator[dict[str, float]]:
    """Yields the peaks, which are complete when the block ends."""
    peaks = memory_of_tree(root)
    done = threading.Event()

    def sample() -> None:
        started = time.monotonic()
        while not done.wait(started + SAMPLE_SECONDS - time.monotonic()):
            started = time.monotonic()
            for name, mib in memory_of_tree(root).items():
                peaks[name] = max(peaks[name], mib)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()
