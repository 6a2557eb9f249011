"""Runs one command, and says what it cost."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import processes

Cost = dict[str, float]  # by the names that `report` knows


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    folder: Path
    env: dict[str, str]
    status: int  # the exit status that shows the work was done
    limit: float
    sample_memory: bool = False


def forget_peak_memory() -> None:
    """A child's peak starts at this process's, which has written large configurations."""
    Path("/proc/self/clear_refs").write_text("5")


def kill_tree(root: int) -> None:
    """A provider left alive would call the stand-in while the next tool is timed."""
    for process in processes.tree(root):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def watch(process: int, start: float, command: Command) -> Cost:
    """Waits for the process to end, and leaves it unreaped so that /proc still has its figures."""
    watchdog = threading.Timer(command.limit, kill_tree, [process])
    watchdog.start()
    peaks: Cost = {}
    with contextlib.ExitStack() as watchers:
        watchers.callback(watchdog.cancel)
        if command.sample_memory:
            peaks = watchers.enter_context(processes.peak_memory_of_tree(process))
        os.waitid(os.P_PID, process, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "plugin_seconds": processes.processor_time_of_children(process), **peaks}


def log_of(folder: Path) -> Path:
    """Has all that the last command in the folder printed."""
    return folder.parent / "log"


def timed(command: Command) -> Cost:
    log = log_of(command.folder)
    forget_peak_memory()
    with log.open("w") as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments, cwd=command.folder, env=command.env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )
        cost = watch(process.pid, start, command)
    _, code, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(code)
    if cost["seconds"] >= command.limit:
        raise TimeoutError
    if process.returncode != command.status:
        name = " ".join(command.arguments)
        sys.exit(f"{log.read_text()[-1500:]}\n{name} exited {process.returncode}, not {command.status}")
    return {**cost, "largest_mib": usage.ru_maxrss / 1024}
