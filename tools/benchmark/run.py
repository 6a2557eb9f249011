"""Times whole commands side by side, and checks that each did its work.

`scripts/benchmark` builds Terrane, installs the peers and runs this.

Each tool's column has its time, the peak memory of its largest process, and in brackets its plugins' processor time.
With a distant cloud it also has the requests that were throttled, the most writes in flight, and the floor: the seconds
that the busiest action's bucket needs. `aliases` and `roots` add the peak memory of all the tool's processes together,
and sampling that slows the tool. The last column is the fastest other tool's time divided by the first tool's.

Every tool gets the same arguments, except in two phases. In `edit`, Terrane gets -minimal-refresh, and the peers, which
lack it, skip the refresh altogether. `apply-auto` is Terrane's alone: it applies from empty with -parallelism=auto.
In `roots` Terrane gets -all, and the peers run under `terragrunt run --all`. `tree` is Terrane's alone, with -all.
A TF_CLI_ARGS_plan or TF_CLI_ARGS_apply in the environment reaches every timed command.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import machine
import rounds
from command import Cost
from report import Row, medians
from trial import PHASES
from workloads import WORKLOADS, Workload


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tools", nargs="+", type=machine.tool, help='a binary, "terraform" or "tofu"')
    parser.add_argument("-w", "--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--skip", action="append", default=[], choices=WORKLOADS)
    parser.add_argument("--scale", type=float, action="append", help="times the usual size; may be repeated")
    parser.add_argument("--runs", type=int, default=1, help="rounds, tools in turn; the median is shown")
    parser.add_argument("--until", choices=PHASES, help="stop after this phase")
    parser.add_argument("--limit", type=float, default=300, help="seconds for one command")
    parser.add_argument("--json", action="store_true", help="one JSON object a row")
    cloud = parser.add_argument_group("distant cloud", "These override the conditions of workloads that have one.")
    cloud.add_argument("--latency", type=float, help="the least seconds that a reply takes")
    cloud.add_argument("--burst", type=float, help="tokens in each API action's bucket; inf never throttles")
    cloud.add_argument("--rate", type=float, help="tokens that a bucket gains in a second; inf never throttles")
    options = parser.parse_args()
    if options.burst is not None and options.burst < 1:
        parser.error("--burst must be at least 1")
    if options.rate is not None and options.rate <= 0:
        parser.error("--rate must be above 0")
    return options


def adjusted(workload: Workload, scale: float, options: argparse.Namespace) -> Workload:
    phases, cloud = workload.phases, workload.cloud
    if options.until in phases:
        phases = phases[: phases.index(options.until) + 1]
    if cloud:
        given = {"latency": options.latency, "burst": options.burst, "rate": options.rate}
        cloud = replace(cloud, **{name: value for name, value in given.items() if value is not None})
    return replace(workload, size=max(1, round(workload.size * scale)), phases=phases, cloud=cloud)


def rows(name: str, workload: Workload, options: argparse.Namespace) -> Iterator[Row]:
    costs: dict[tuple[Path, str], list[Cost]] = defaultdict(list)
    for tool, phase, cost in rounds.results(options.tools, workload, options.runs, options.limit):
        costs[tool, phase].append(cost)
    for phase in workload.phases:
        entrants = rounds.entrants(options.tools, workload, phase)
        columns = {tool.name: medians(costs[tool, phase]) for tool in entrants}
        if columns:
            yield Row(name, workload.size, phase, columns)


def main() -> None:
    options = parse_options()
    for name in options.workload or WORKLOADS:
        if name in options.skip:
            continue
        for scale in options.scale or [1]:
            for row in rows(name, adjusted(WORKLOADS[name], scale, options), options):
                print(row.as_json() if options.json else row.as_text(), flush=True)


if __name__ == "__main__":
    main()
