"""Holds the answers of `why` and the suggested moves against the truth, and counts."""

import json
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any

from edits import Edit
from workbench import PLAN, Change, Workbench, without_keys

Node = dict[str, Any]
PLAIN = "a plain apply"


def roots_of(node: Node) -> Iterator[Node]:
    if "root" in node:
        yield node
    for cause in node["causes"]:
        yield from roots_of(cause)


def names(root: Node, edit: Edit) -> bool:
    subject = without_keys(root["subject"])
    if any(subject == name or subject.endswith(f".{name}") for name in edit.subjects):
        return True
    if edit.place is None or "last_line" not in root:
        return False
    path, line = edit.place
    return bool(root["file"] == path and root["line"] <= line <= root["last_line"])


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.lines: dict[str, list[int]] = {}
        self.memory: dict[str, float] = {}

    def complain(self, history: str, what: str, edit: Edit, text: str) -> None:
        self.counts[history, what] += 1
        print(f"\n== {what}, after {history}: {edit}\n{text}", flush=True)

    def judge_why(self, bench: Workbench, history: str, causes: list[Edit], changes: list[Change]) -> None:
        """`causes` are the edits that the state lacks and that change something. The one under test is the last."""
        edit = causes[-1]
        self.counts[history, "edits"] += 1
        self.counts[history, f"edits to {edit.kind}s"] += 1
        self.counts[history, "edits beside a second cause"] += len(causes) > 1
        for change in changes:
            text = bench.run("why", f"-plan={PLAN}", change["address"])
            answers = json.loads(bench.run("why", "-json", f"-plan={PLAN}", change["address"]))["answers"]
            roots = [root for answer in answers for root in roots_of(answer)]
            certain = [root for root in roots if root["root"] == "certain"]
            right = [root for root in roots if any(names(root, cause) for cause in causes)]
            self.counts[history, "changes"] += 1
            self.lines.setdefault(history, []).append(len(text.splitlines()))
            self.counts[history, "first among the causes"] += any(root.get("rank", 1) == 1 for root in right)
            if any(root not in right for root in certain):
                self.complain(history, "certain and wrong", edit, text)
            elif certain and len(certain) == len(roots):
                self.counts[history, "named exactly"] += 1
            elif history == PLAIN:
                self.complain(history, "in doubt", edit, text)
            elif not right:
                self.complain(history, "not among the causes", edit, text)

    def judge_moves(self, bench: Workbench, history: str, edit: Edit, is_pure: bool) -> None:
        """Takes the suggested blocks, and sees where the next plan moves each object."""
        assert edit.rename
        old, new = edit.rename
        suggested = bench.folder / "moves.tf"
        told = bench.run("plan", f"-suggest-moves={suggested.name}")
        text = suggested.read_text() if suggested.exists() else ""
        changes = bench.changes()
        suggested.unlink(missing_ok=True)
        self.counts[history, "pure renames" if is_pure else "renames beside an edit"] += 1
        moved = [change for change in changes if "previous_address" in change]
        if any(change["address"] != change["previous_address"].replace(old, new, 1) for change in moved):
            self.complain(history, "wrong moves", edit, text)
        if is_pure and any(change["change"]["actions"] != ["no-op"] for change in changes):
            self.complain(history, "unmatched renames", edit, text + told[-1500:])

    def report(self) -> bool:
        """Prints the figures, and says whether they meet the targets."""
        for history, lines in self.lines.items():
            print(f"\nAfter {history}: a median of {statistics.median(lines)} lines, and at most {max(lines)}")
            for (of, what), count in sorted(self.counts.items()):
                if of == history and count:
                    print(f"  {count:5} {what}")
        print("\nThe memory adds", ", ".join(f"{share:.1%} to {name}" for name, share in self.memory.items()))
        failures = ("certain and wrong", "wrong moves", "unmatched renames")
        return (
            not any(count for (_, what), count in self.counts.items() if what in failures)
            and self.counts[PLAIN, "named exactly"] >= 0.95 * self.counts[PLAIN, "changes"]
            and statistics.median(self.lines[PLAIN]) < 15
            and max(self.memory.values()) <= 0.1
        )
