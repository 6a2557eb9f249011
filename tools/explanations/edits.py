"""Writes a case as a configuration, and makes random edits to it whose truth is known."""

import json
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case, Json

Files = dict[str, str]  # by their paths in the working folder
VARIABLES = "terraform.tfvars"
OWNERS: list[Json] = ["platform", "sre"]
ROOT = """provider "aws" {
  default_tags {
    tags = { Owner = var.owner }
  }
}
variable "owner" {}
"""
# A literal that is a whole value, and that is no mere word to the reader.
LITERAL = re.compile(
    r'^\s*(?!description|source|version|type|error_message)[\w"-]+\s*=.*?("[\w%/.: -]+"|true|false|\b\d+\b)'
)
HEADER = re.compile(r'^(resource|data|variable|locals|output|module|\w+) *(?:"([^"]+)")? *(?:"([^"]+)")? *\{')


@dataclass(frozen=True)
class Edit:
    kind: str  # input, literal or name
    files: Files  # those that it changes
    subjects: list[str] = field(default_factory=list)  # a right root has one of these at its end,
    place: tuple[str, int] | None = None  # or else covers this line
    rename: tuple[str, str] | None = None  # the old address and the new one, without keys

    def __str__(self) -> str:
        if self.place:
            path, line = self.place
            return f"{self.kind} {path}:{line} {self.files[path].splitlines()[line - 1].strip()}"
        return f"{self.kind} {' '.join(self.subjects)}"


def assignment(name: str, value: Json) -> str:
    return f"{name} = {json.dumps(value)}"


class Editor:
    """Half of the inputs are root variables, and the others are written in their module's call."""

    def __init__(self, case: Case, modules: Path, chance: random.Random) -> None:
        self.case, self.chance = case, chance
        self.choices: list[tuple[str, int, str, list[Json]]] = [(VARIABLES, 1, "owner", OWNERS)]
        main, given, declared = ROOT.splitlines(), [assignment("owner", OWNERS[0])], []
        self.files: Files = {}
        for call in case.calls:
            main += [f'module "{call.name}" {{', f'source = "./{call.source}"', call.wiring]
            for name, values in call.inputs.items():
                if chance.random() < 0.5:
                    main.append(assignment(name, values[0]))
                    self.choices.append(("main.tf", len(main), name, values))
                else:
                    variable = f"{call.name}_{name}"
                    main.append(f"{name} = var.{variable}")
                    declared.append(f'variable "{variable}" {{}}')
                    given.append(assignment(variable, values[0]))
                    self.choices.append((VARIABLES, len(given), variable, values))
            main.append("}")
            self.files |= {
                f"{call.source}/{file.name}": file.read_text() for file in (modules / call.source).glob("*.tf")
            }
        self.files |= {"main.tf": "\n".join([*main, *declared, case.blocks]), VARIABLES: "\n".join([*given, ""])}

    def with_line(self, path: str, number: int, text: str) -> Files:
        lines = self.files[path].split("\n")
        lines[number - 1] = text
        return {path: "\n".join(lines)}

    def of_input(self, only: str = "") -> Edit:
        wanted = [choice for choice in self.choices if len(choice[3]) > 1 and choice[2].endswith(only)]
        path, line, name, values = self.chance.choice(wanted)
        now = self.files[path].split("\n")[line - 1]
        others = [text for value in values if (text := assignment(name, value)) != now]
        files = self.with_line(path, line, self.chance.choice(others))
        return (
            Edit("input", files, [f"var.{name}"]) if path == VARIABLES else Edit("literal", files, place=(path, line))
        )

    def of_literal(self, occupied: set[str]) -> Edit:
        """Inside a module: in a local, in a default, or in one of the blocks that are `occupied` by objects."""
        by_kind: dict[str, list[tuple[str, int, str, re.Match[str]]]] = {}
        for path in sorted(path for path in self.files if "/" in path):
            kind, name = "", ""
            for number, line in enumerate(self.files[path].split("\n"), 1):
                if header := HEADER.match(line):
                    kind, name = header[1], ".".join(filter(None, header.groups()[1:]))
                is_read = kind in ("locals", "variable") or name in occupied
                if is_read and (found := LITERAL.match(line)) and (kind != "variable" or "default" in line):
                    by_kind.setdefault(kind, []).append((path, number, name, found))
        kind = self.chance.choice(sorted(by_kind))
        path, number, name, found = self.chance.choice(by_kind[kind])
        line = found.string[: found.start(1)] + another(found[1]) + found.string[found.end(1) :]
        subjects = [f"var.{name}"] if kind == "variable" else []
        return Edit("literal", self.with_line(path, number, line), subjects, (path, number))

    def of_name(self, managed: set[str]) -> Edit:
        """`managed` are the addresses of the blocks that have objects."""
        address = self.chance.choice(sorted(managed))
        *path, kind, name = address.split(".")
        if path and self.chance.random() < 0.5:
            kind, name, path = "module", path[1], []
        folder = next((f"{call.source}/" for call in self.case.calls if path == ["module", call.name]), "")
        files = {}
        for file, text in self.files.items():
            if file.removeprefix(folder) == Path(file).name:
                text = text.replace(f'{kind}" "{name}"' if kind != "module" else f'module "{name}"', "\0")
                text = re.sub(rf"(?<![\w.]){kind}\.{name}\b(?!-)", f"{kind}.renamed", text)
                files[file] = text.replace("\0", f'{kind}" "renamed"' if kind != "module" else 'module "renamed"')
        old, new = (".".join([*path, kind, each]) for each in (name, "renamed"))
        return Edit("name", files, [old, new], rename=(old, new))


def another(literal: str) -> str:
    if literal.startswith('"'):
        return literal[:-1] + 'x"'
    return {"true": "false", "false": "true"}.get(literal) or str(int(literal) + 1)


def undone(text: str, edited: str, earlier: str) -> str:
    """Takes back the edit that led from `earlier` to `edited`, in each line that no later edit has changed."""
    lines = zip(text.split("\n"), edited.split("\n"), earlier.split("\n"), strict=True)
    return "\n".join(before if line == after else line for line, after, before in lines)
