"""Draws time against size as SVG, from the rows that `run.py --json` prints."""

import json
import math
import sys
from collections import defaultdict

COLOURS = ("#0b62d6", "#c2410c", "#15803d", "#7e22ce")
LEFT, TOP, WIDTH, HEIGHT = 70, 40, 440, 240


def main() -> None:
    totals: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for row in map(json.loads, sys.stdin):
        totals[row["workload"]][row["size"]] += next(iter(row["tools"].values()))["seconds"]
    sizes = sorted({size for line in totals.values() for size in line})
    times = [math.log10(seconds) for line in totals.values() for seconds in line.values()]
    low, high = math.floor(min(times)), math.ceil(max(times))

    def x(size: int) -> float:
        return round(LEFT + WIDTH * math.log(size / sizes[0]) / math.log(sizes[-1] / sizes[0]), 1)

    def y(seconds: float) -> float:
        return round(TOP + HEIGHT * (high - math.log10(seconds)) / (high - low), 1)

    print('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 320" font-family="sans-serif" font-size="13">')
    print('<rect width="640" height="320" fill="white"/>')
    print(f'<text x="{LEFT}" y="22">Plan, apply, plan again and destroy: seconds in all, by instances</text>')
    for seconds in (10.0**power for power in range(low, high + 1)):
        print(f'<path d="M{LEFT} {y(seconds)}h{WIDTH}" stroke="#ddd"/>')
        print(f'<text x="{LEFT - 8}" y="{y(seconds) + 4}" text-anchor="end">{seconds:g} s</text>')
    for size in sizes:
        print(f'<text x="{x(size)}" y="{TOP + HEIGHT + 22}" text-anchor="middle">{size:,}</text>')
    for place, ((name, line), colour) in enumerate(zip(totals.items(), COLOURS)):
        points = " ".join(f"{x(size)},{y(seconds)}" for size, seconds in line.items())
        print(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        print(f'<text x="{LEFT + WIDTH + 30}" y="{TOP + 20 * place + 10}" fill="{colour}">{name}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
