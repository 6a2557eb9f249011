"""Measures whether `why` and `-suggest-moves` are right, with random edits to public modules that moto stands behind.

    scripts/lab python3 -B tools/explanations/measure.py target/release/terrane TERRAFORM MODULES

MODULES is a folder with a checkout of each repository that cases.py names. It exits with 1 if a target is missed.
"""

import argparse
import contextlib
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from cases import CASES, Case
from edits import Edit, Editor, Files, undone
from verdicts import PLAIN, Tally
from workbench import Change, Refused, Workbench, workbench

# Each history gets this part of a case's edits.
SHARES = {PLAIN: 0.6, "a harmless edit": 0.14, "a targeted apply": 0.13, "an apply by Terraform": 0.13}
MOST_ATTEMPTS = 200


class Experiment:
    def __init__(self, bench: Workbench, editor: Editor, tally: Tally) -> None:
        self.bench, self.editor, self.tally, self.chance = bench, editor, tally, editor.chance
        self.harmless: list[Edit] = []
        self.blocks: set[str] = set()
        self.unstored: tuple[Edit, Files] | None = None  # a harmless edit, and its files as they were

    def apply(self, *flags: str, binary: Path | None = None) -> None:
        self.bench.run("apply", "-auto-approve", *flags, binary=binary)

    def begin(self) -> None:
        self.bench.write(self.editor.files)
        self.bench.run("init")
        self.apply()
        # Moto drops the tags that a bucket is created with.
        self.apply()
        self.tally.memory[self.editor.case.name] = self.bench.share_of_memory()
        if left := self.bench.changes():
            sys.exit(f"{left[0]['address']} changes with no edit, so moto cannot stand in for it")
        self.blocks = self.bench.blocks()

    def keep(self, edit: Edit) -> None:
        self.editor.files |= edit.files
        self.bench.write(edit.files)

    @contextlib.contextmanager
    def trying(self, edit: Edit, *flags: str) -> Iterator[list[Change] | None]:
        """Gives the changes that the edit leads to, or None if it is refused."""
        self.bench.write(edit.files)
        try:
            if edit.rename:
                self.bench.run("get")
            changes = self.bench.changes(*flags)
        except Refused:
            changes = None
        yield changes
        self.bench.write({path: self.editor.files[path] for path in edit.files})
        if edit.rename:
            self.bench.run("get")

    def draw(self) -> Edit:
        [kind] = self.chance.choices(["input", "literal", "name"], [4, 5, 1])
        if kind == "name":
            return self.editor.of_name({block for block in self.blocks if "data." not in block})
        if kind == "literal":
            return self.editor.of_literal({".".join(block.split(".")[-2:]) for block in self.blocks})
        return self.editor.of_input()

    def no_longer_harmless(self, edit: Edit, changes: list[Change]) -> list[Edit]:
        """An edit that changes nothing by itself, such as one to `timeouts`, may do so beside another."""
        if not self.unstored:
            return []
        harmless, earlier = self.unstored
        now = self.editor.files | edit.files
        self.bench.write({path: undone(now[path], harmless.files[path], text) for path, text in earlier.items()})
        try:
            without_it = self.bench.changes()
        except Refused:
            without_it = []
        self.bench.write(now)
        self.bench.changes()
        return [] if without_it == changes else [harmless]

    def try_edits(self, history: str, wanted: int, pending: list[Edit]) -> None:
        """`pending` are the earlier edits that have not been applied everywhere."""
        before = self.bench.changes() if pending else []
        tried: list[Edit] = []
        for _ in range(MOST_ATTEMPTS):
            edit = self.draw()
            if wanted == 0 or edit in tried:
                continue
            tried.append(edit)
            with self.trying(edit) as changes:
                if changes == [] and not edit.rename:
                    self.harmless.append(edit)
                if not changes or changes == before:
                    continue
                wanted -= 1
                self.tally.judge_why(
                    self.bench, history, [*pending, *self.no_longer_harmless(edit, changes), edit], changes
                )
                if edit.rename:
                    self.tally.judge_moves(self.bench, history, edit, is_pure=not pending)

    def apply_a_harmless_edit(self) -> None:
        """An apply that changes nothing stores nothing, so the memory does not have this edit."""
        while self.harmless:
            edit = self.chance.choice(self.harmless)
            # A provider may refuse it only once its object changes, as it does a bad timeout.
            with self.trying(edit, "-var=owner=another") as changes:
                self.harmless.remove(edit)
            if changes is not None:
                self.unstored = (edit, {path: self.editor.files[path] for path in edit.files})
                self.keep(edit)
                self.apply()
                return

    def run(self, edits: int, terraform: Path) -> None:
        plain, harmless, targeted, by_terraform = ((name, round(edits * part)) for name, part in SHARES.items())
        self.begin()
        self.try_edits(*plain, [])

        self.apply_a_harmless_edit()
        self.try_edits(*harmless, [])
        self.unstored = None

        tags = self.editor.of_input("tags")
        self.keep(tags)
        self.apply(f"-target={self.bench.changes()[0]['address']}")
        self.try_edits(*targeted, [tags] if self.bench.changes() else [])

        self.keep(self.editor.of_input("owner"))
        self.bench.run("init", binary=terraform)
        self.apply(binary=terraform)
        self.try_edits(*by_terraform, [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("terrane", "terraform", "modules"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--edits", type=int, default=30, help="that change something, for each case")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES])
    arguments = parser.parse_args()
    chosen: list[Case] = [case for case in CASES if not arguments.case or case.name in arguments.case]
    tally = Tally()
    for case in chosen:
        print(f"# {case.name}", flush=True)
        editor = Editor(case, arguments.modules, random.Random(f"{arguments.seed} {case.name}"))
        with workbench(arguments.terrane) as bench:
            Experiment(bench, editor, tally).run(arguments.edits, arguments.terraform)
    sys.exit(0 if tally.report() else 1)


if __name__ == "__main__":
    main()
