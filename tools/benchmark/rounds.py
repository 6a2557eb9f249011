"""The order in which the tools take their turns, and what they start from."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import machine
from command import Cost
from trial import empty_stand_in, warm_trial
from workloads import Workload

Result = tuple[Path, str, Cost]  # the tool, the phase and what it cost


def entrants(tools: list[Path], workload: Workload, phase: str) -> list[Path]:
    """Terragrunt works in copies of the folders, where a relative path to another root's state leads nowhere."""
    if phase == "apply-auto" or (workload.many_roots and not workload.aws):
        return [tool for tool in tools if not machine.is_peer(tool)]
    return tools


def results(tools: list[Path], workload: Workload, runs: int, limit: float) -> Iterator[Result]:
    """A command that reaches the limit has no result."""
    if workload.phases == ("replan",):
        yield from replans(tools, workload, runs, limit)
        return
    in_sequence = [phase for phase in workload.phases if phase != "apply-auto"]
    for _ in range(runs):
        for tool in entrants(tools, workload, in_sequence[0]):
            yield from lifecycle(tool, workload, in_sequence, limit)
        if "apply-auto" in workload.phases:
            for tool in entrants(tools, workload, "apply-auto"):
                yield from lifecycle(tool, workload, ["apply-auto"], limit)


def lifecycle(tool: Path, workload: Workload, phases: list[str], limit: float) -> Iterator[Result]:
    """Starts from nothing, and each phase builds on the one before."""
    with empty_stand_in(workload) as stand_in, warm_trial(tool, workload, stand_in) as trial:
        for phase in phases:
            if phase == "replan":
                trial.teach_replies()
            try:
                yield tool, phase, trial.measure(phase, limit)
            except TimeoutError:
                return


def replans(tools: list[Path], workload: Workload, runs: int, limit: float) -> Iterator[Result]:
    """A plan changes nothing, so one apply serves every tool and every round."""
    with empty_stand_in(workload) as stand_in, contextlib.ExitStack() as folders:
        with warm_trial(tools[0], workload, stand_in) as first:
            first.prepare("apply", "-auto-approve")
            first.check_applied()
            first.teach_replies()
            states = first.states()
        trials = [folders.enter_context(warm_trial(tool, workload, stand_in, states)) for tool in tools]
        for _ in range(runs):
            for trial in trials:
                with contextlib.suppress(TimeoutError):
                    yield trial.tool, "replan", trial.measure("replan", limit)
