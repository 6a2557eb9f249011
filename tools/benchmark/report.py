"""Turns the costs of one phase into a row of medians, as text or as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass

from command import Cost

TIME = "{seconds:8.3f} s {largest_mib:5.0f} MiB ({plugin_seconds:6.2f} s)"
TRAFFIC = " {throttled:.0f} throttled, {most_writes:.0f} writes, floor {floor_seconds:.1f} s"
MEMORY = " in all {total_rss_mib:.0f} MiB RSS, {total_pss_mib:.0f} MiB PSS"


@dataclass(frozen=True)
class Row:
    workload: str
    size: int
    phase: str
    tools: dict[str, Cost]  # A cost is empty if the tool never finished.

    def ratio(self) -> float | None:
        first, *others = self.tools.values()
        finished = [other["seconds"] for other in others if other]
        if not first or not finished:
            return None
        return min(finished) / first["seconds"]

    def as_json(self) -> str:
        return json.dumps({**asdict(self), "ratio": self.ratio()})

    def as_text(self) -> str:
        cells = [f"{self.workload:8} {self.size:6} {self.phase:10}"]
        cells += [f"{tool} {described(cost):>31}" for tool, cost in self.tools.items()]
        if ratio := self.ratio():
            cells.append(f"{ratio:.1f}x")
        return " | ".join(cells)


def medians(costs: list[Cost]) -> Cost:
    if not costs:
        return {}
    return {name: statistics.median(cost[name] for cost in costs) for name in costs[0]}


def described(cost: Cost) -> str:
    if not cost:
        return "not finished"
    template = TIME
    if "throttled" in cost:
        template += TRAFFIC
    if "total_rss_mib" in cost:
        template += MEMORY
    return template.format_map(cost)
