"""One tool at work on one workload, in a folder of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import machine
import relay
from cloud import Cloud, Conditions
from command import Command, Cost, timed
from workloads import Workload

PHASES = {  # arguments, and the exit status that shows the work was done
    "validate": (["validate"], 0),
    "plan": (["plan", "-detailed-exitcode"], 2),
    "apply": (["apply", "-auto-approve"], 0),
    "apply-auto": (["apply", "-auto-approve", "-parallelism=auto"], 0),
    "replan": (["plan", "-detailed-exitcode"], 0),
    "edit": (["plan", "-detailed-exitcode", "-var=edited=true"], 2),
    "destroy": (["destroy", "-auto-approve"], 0),
    "fmt": (["fmt", "-check", "-recursive"], 0),
}
PREPARATION_SECONDS = 1200
STATE = "terraform.tfstate"


@dataclass(frozen=True)
class StandIn:
    env: dict[str, str]
    cloud: Cloud | None = None


@contextlib.contextmanager
def empty_stand_in(workload: Workload) -> Iterator[StandIn]:
    """As much of AWS as the workload needs."""
    if not workload.aws:
        yield StandIn({})
        return
    with machine.moto() as moto:
        if not workload.cloud:
            yield StandIn({"AWS_ENDPOINT_URL": moto})
            return
        cloud = Cloud(moto)
        with relay.serving(cloud.answer) as distant:
            yield StandIn({"AWS_ENDPOINT_URL": distant}, cloud)


class Trial:
    def __init__(self, tool: Path, workload: Workload, stand_in: StandIn, scratch: Path) -> None:
        self.tool, self.workload, self.cloud = tool, workload, stand_in.cloud
        self.folder = scratch / "work"
        self.env = machine.environment(scratch / "home") | stand_in.env

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def state(self) -> str:
        return (self.folder / STATE).read_text()

    def prepare(self, *arguments: str) -> None:
        """Runs a command that is not measured, so the cloud is neither slow nor throttled."""
        self.announce(arguments[0])
        if self.cloud:
            self.cloud.begin(Conditions())
        timed(Command([str(self.tool), *arguments, "-no-color"], self.folder, self.env, 0, PREPARATION_SECONDS))

    def teach_replies(self) -> None:
        if self.cloud:
            self.prepare("plan", "-detailed-exitcode")

    def measure(self, phase: str, limit: float) -> Cost:
        self.announce(phase)
        command = self.command(phase, limit)
        if self.cloud and self.workload.cloud:
            self.cloud.begin(self.workload.cloud)
        cost = timed(command)
        if self.cloud:
            cost |= self.cloud.traffic.figures()
        if command.arguments[1] == "apply":
            self.check_applied()
        if phase == "destroy":
            self.check_instances(0)
        return cost

    def command(self, phase: str, limit: float) -> Command:
        arguments, status = PHASES[phase]
        if phase == "edit":
            arguments = [*arguments, "-refresh=false" if machine.is_peer(self.tool) else "-minimal-refresh"]
        env = self.env | {name: value for name, value in os.environ.items() if name.startswith("TF_CLI_ARGS_")}
        whole = [str(self.tool), *arguments, "-no-color"]
        return Command(whole, self.folder, env, status, limit, self.workload.sample_memory)

    def check_applied(self) -> None:
        self.check_instances(self.workload.instances(self.workload.size))

    def check_instances(self, wanted: int) -> None:
        """A large state parsed here would leave this process large, and a child's peak memory starts at its size."""
        count = "[.resources[].instances[]] | length"
        found = int(subprocess.check_output(["jq", count, self.folder / STATE]))
        if found != wanted:
            sys.exit(f"{self.tool.name} left {found} instances, not {wanted}")

    def announce(self, step: str) -> None:
        print(f"  {self.tool.name} {step} ...".ljust(40), end="\r", file=sys.stderr, flush=True)


@contextlib.contextmanager
def warm_trial(tool: Path, workload: Workload, stand_in: StandIn, state: str | None = None) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(tool, workload, stand_in, Path(scratch))
        trial.write(workload.files(workload.size))
        if state:
            trial.write({STATE: state})
        trial.prepare("init")
        trial.prepare("validate")
        yield trial
