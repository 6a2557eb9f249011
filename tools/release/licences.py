"""The licences of all that is linked into a binary."""

import json
import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from project import output_of
from targets import Target

LICENCE_FILE = re.compile(r"licen[cs]e|unlicense|copying|copyright|notice", re.IGNORECASE)
UNLINKED_FOLDERS = {"assets", "benches", "examples", "tests"}
RULE = "=" * 79


@dataclass(frozen=True)
class Part:
    """A crate, or a piece of the C runtime."""

    name: str
    licence: str
    origin: str
    texts: list[str]


def of_standard_library() -> bytes:
    sysroot = Path(output_of("rustc", "--print", "sysroot").strip())
    return (sysroot / "share/doc/rust/COPYRIGHT-library.html").read_bytes()


def of_third_parties(target: Target) -> bytes:
    """Lists the parts, then gives each different text once."""
    parts = linked_crates(target) + c_runtime(target)
    lines = [f"Terrane for {target.triple} contains Rust's standard library and these parts.", ""]
    users: dict[str, list[str]] = defaultdict(list)
    for part in parts:
        lines.append(f"{part.name}: {part.licence}, {part.origin}")
        if not part.texts:
            lines.append(f"  It comes with no licence file. The terms are those given below for {like(part, parts)}.")
        for text in part.texts:
            users[text].append(part.name)
    for text, names in users.items():
        lines += ["", RULE, *names, RULE, "", text]
    return "\n".join([*lines, ""]).encode()


def like(part: Part, parts: list[Part]) -> str:
    """Names a part that has the text of a licence which this one offers: one of the same origin, if there is one."""
    choices = [part.licence, *re.split(r" OR |/", part.licence)]
    fitting = [other for other in parts if other.texts and other.licence in choices]
    if not fitting:
        sys.exit(f"{part.name} has no licence file, and no other crate has the text of {part.licence}.")
    return min(fitting, key=lambda other: (other.origin != part.origin, other.licence != part.licence)).name


def linked_crates(target: Target) -> list[Part]:
    # `cargo metadata` alone would add what only tests, macros and build scripts use.
    selection = ("--package", "terrane", "--edges", "normal,no-proc-macro", "--target", target.triple)
    tree = output_of("cargo", "tree", "--locked", "--prefix", "none", *selection)
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    metadata = output_of("cargo", "metadata", "--locked", "--format-version", "1", "--filter-platform", target.triple)
    parts = []
    for crate in json.loads(metadata)["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name in linked and crate["source"]:
            origin = crate["repository"] or f"https://crates.io/crates/{crate['name']}"
            parts.append(Part(name, crate["license"], origin, texts_in(Path(crate["manifest_path"]).parent)))
    return sorted(parts, key=lambda part: part.name)


def texts_in(crate: Path) -> list[str]:
    """Also looks below the top, where code that a crate has taken in keeps its own licence."""
    texts = []
    for file in sorted(path.relative_to(crate) for path in crate.rglob("*") if path.is_file()):
        names_a_licence = LICENCE_FILE.match(file.name) or file.parts[0] == "LICENSES"
        if names_a_licence and file.suffix != ".rs" and file.parts[0] not in UNLINKED_FOLDERS:
            texts.append(read(crate / file))
    return list(dict.fromkeys(texts))


def c_runtime(target: Target) -> list[Part]:
    """What Zig links in. Apple's libraries stay outside the binary, and Microsoft's ask for no notice."""
    if not target.is_linked_by_zig:
        return []
    tools = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "terrane-cross"
    zig = next(tools.glob("lib/*/site-packages/ziglang"), None)
    if zig is None:
        sys.exit("The C library's licence comes with Zig, which is missing. Any run of scripts/cross installs it.")
    if target.system == "linux":
        library = ("musl", "MIT", "https://musl.libc.org", "lib/libc/musl/COPYRIGHT")
    else:
        library = ("mingw-w64", "ZPL-2.1", "https://www.mingw-w64.org", "lib/libc/mingw/COPYING")
    pieces = [
        library,
        ("LLVM's libunwind", "Apache-2.0 WITH LLVM-exception", "https://llvm.org", "lib/libunwind/LICENSE.TXT"),
        ("Zig's runtime", "MIT", "https://ziglang.org", "LICENSE"),
    ]
    return [Part(name, licence, origin, [read(zig / file)]) for name, licence, origin, file in pieces]


def read(file: Path) -> str:
    return file.read_text("utf-8").strip("\n")
