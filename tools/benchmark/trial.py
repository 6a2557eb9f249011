"""One tool at work on one workload, in a folder of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import machine
import relay
import repositories
from cloud import Cloud, Conditions
from command import Command, Cost, log_of, timed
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
        if workload.many_roots:
            urllib.request.urlopen(urllib.request.Request(f"{moto}/{repositories.BUCKET}", method="PUT")).close()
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

    def states(self) -> dict[str, str]:
        """Those in local files, by their paths."""
        return {str(path.relative_to(self.folder)): path.read_text() for path in self.state_files()}

    def state_files(self) -> list[Path]:
        return sorted(self.folder.glob(f"[!.]*/{STATE}" if self.workload.many_roots else STATE))

    def whole(self, arguments: list[str]) -> list[str]:
        if self.workload.many_roots:
            return repositories.for_all_roots(self.tool, [*arguments, "-no-color"])
        return [str(self.tool), *arguments, "-no-color"]

    def prepare(self, *arguments: str) -> None:
        """Runs a command that is not measured, so the cloud is neither slow nor throttled."""
        self.announce(arguments[0])
        if self.cloud:
            self.cloud.begin(Conditions())
        timed(Command(self.whole(list(arguments)), self.folder, self.env, 0, PREPARATION_SECONDS))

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
        if phase.startswith("apply"):
            self.check_applied()
        if phase == "replan" and self.workload.many_roots:
            self.check_each_root_was_planned()
        if phase == "destroy":
            self.check_instances(0)
        return cost

    def command(self, phase: str, limit: float) -> Command:
        arguments, status = PHASES[phase]
        if phase == "edit":
            arguments = [*arguments, "-refresh=false" if machine.is_peer(self.tool) else "-minimal-refresh"]
        env = self.env | {name: value for name, value in os.environ.items() if name.startswith("TF_CLI_ARGS_")}
        return Command(self.whole(arguments), self.folder, env, status, limit, self.workload.sample_memory)

    def check_applied(self) -> None:
        """States in S3 are left to the replan, which finds no change only if every object is there."""
        if not (self.workload.many_roots and self.workload.aws):
            self.check_instances(self.workload.instances(self.workload.size))

    def check_each_root_was_planned(self) -> None:
        found = repositories.unchanged_roots(self.tool, log_of(self.folder).read_text())
        if found != self.workload.size:
            sys.exit(f"{self.tool.name} planned {found} roots, not {self.workload.size}")

    def check_instances(self, wanted: int) -> None:
        """A large state parsed here would leave this process large, and a child's peak memory starts at its size."""
        count = '[inputs.resources[] | select(.mode == "managed").instances[]] | length'
        found = int(subprocess.check_output(["jq", "-n", count, *self.state_files()], stdin=subprocess.DEVNULL))
        if found != wanted:
            sys.exit(f"{self.tool.name} left {found} instances, not {wanted}")

    def announce(self, step: str) -> None:
        print(f"  {self.tool.name} {step} ...".ljust(40), end="\r", file=sys.stderr, flush=True)


@contextlib.contextmanager
def warm_trial(
    tool: Path, workload: Workload, stand_in: StandIn, states: dict[str, str] | None = None
) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(tool, workload, stand_in, Path(scratch))
        trial.write(workload.files(workload.size))
        trial.write(states or {})
        trial.prepare("init")
        trial.prepare("validate")
        yield trial
