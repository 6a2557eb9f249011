"""Which file goes where in each kind of package."""

import base64
import gzip
import hashlib
import math
import textwrap
from dataclasses import dataclass
from pathlib import Path

from containers import File, Files, under
from project import LICENCE, ROOT, SUMMARY, VERSION, output_of, tracked_files
from targets import Target

DESCRIPTION = (
    "Terrane runs Terraform configurations with their real provider plugins and their state. It journals every step, "
    "so that an apply which is killed loses track of nothing."
)


@dataclass(frozen=True)
class Help:
    """The same for every target."""

    manual_page: File
    bash: File
    zsh: File
    fish: File

    @staticmethod
    def printed_by(terrane: Path) -> "Help":
        bash, zsh, fish = (output_of(terrane, "completion", shell) for shell in ("bash", "zsh", "fish"))
        # zsh loads this file at the first Tab, which it must then answer too.
        zsh = f'#compdef terrane\n{zsh}eval "$_comps[terrane]"\n'
        return Help(*(File(text.encode()) for text in (output_of(terrane, "manual"), bash, zsh, fish)))

    def completions(self, zsh_folder: str) -> Files:
        """Where each shell looks, in a folder such as /usr/share."""
        return {
            "bash-completion/completions/terrane": self.bash,
            f"zsh/{zsh_folder}/_terrane": self.zsh,
            "fish/vendor_completions.d/terrane.fish": self.fish,
        }


@dataclass(frozen=True)
class Contents:
    target: Target
    binary: File
    help: Help
    licences: Files


def from_checkout(*paths: str) -> Files:
    files = {}
    for name in tracked_files(*paths):
        content = (ROOT / name).read_bytes()
        files[name] = File(content, is_program=content.startswith(b"#!"))
    return files


def documents() -> Files:
    """The manual, and what it links to."""
    return from_checkout("README.md", "CONTRIBUTING.md", "docs", "examples")


def archive(contents: Contents) -> Files:
    files = {
        contents.target.program: contents.binary,
        "terrane.1": contents.help.manual_page,
        "completions/terrane.bash": contents.help.bash,
        "completions/_terrane": contents.help.zsh,
        "completions/terrane.fish": contents.help.fish,
    }
    return under(contents.target.folder, files | contents.licences | documents())


def deb(contents: Contents) -> Files:
    notice = (
        f"{contents.licences['LICENSE-MIT'].content.decode()}\n"
        "You may instead use Terrane under the Apache License 2.0, which is in\n"
        "/usr/share/common-licenses/Apache-2.0. The licences of the code that it\n"
        "contains are in the files LICENSES-* beside this one.\n"
    )
    manual = {name: file for name, file in documents().items() if not name.endswith("/.gitignore")}
    overrides = [
        "# One package serves every release of Debian and Ubuntu.",
        "terrane: statically-linked-binary",
        "# It is a port to Rust, which has the same messages.",
        "terrane: embedded-library libyaml *",
    ]
    files = {
        "usr/bin/terrane": contents.binary,
        "usr/share/man/man1/terrane.1.gz": File(gzip.compress(contents.help.manual_page.content, mtime=0)),
        **under("usr/share", contents.help.completions("vendor-completions")),
        **under("usr/share/doc/terrane", {"copyright": File(notice.encode())} | contents.licences | manual),
        "usr/share/lintian/overrides/terrane": of_lines(overrides),
    }
    control = [
        "Package: terrane",
        f"Version: {VERSION}",
        f"Architecture: {contents.target.architecture}",
        "Maintainer: The Terrane contributors",
        f"Installed-Size: {sum(math.ceil(len(file.content) / 1024) for file in files.values())}",
        "Recommends: ca-certificates",
        "Suggests: git",
        "Section: admin",
        "Priority: optional",
        f"Description: {SUMMARY.removeprefix('A ')}",
        *textwrap.wrap(DESCRIPTION, 79, initial_indent=" ", subsequent_indent=" "),
    ]
    # `dpkg --verify` reads these.
    sums = [f"{hashlib.md5(file.content).hexdigest()}  {name}" for name, file in files.items()]
    return files | {"DEBIAN/control": of_lines(control), "DEBIAN/md5sums": of_lines(sums)}


def wheel(contents: Contents) -> Files:
    """The binary is a script of the wheel, so it lands on PATH and no Python starts with it."""
    data, info = f"terrane-{VERSION}.data", f"terrane-{VERSION}.dist-info"
    metadata = [
        "Metadata-Version: 2.4",
        "Name: terrane",
        f"Version: {VERSION}",
        f"Summary: {SUMMARY}",
        f"License-Expression: {LICENCE}",
        *(f"License-File: {name}" for name in contents.licences),
        "Description-Content-Type: text/plain",
        "",
        DESCRIPTION,
    ]
    tags = [f"Tag: py3-none-{platform}" for platform in contents.target.wheel_platforms]
    files = {
        f"{data}/scripts/{contents.target.program}": contents.binary,
        f"{data}/data/share/man/man1/terrane.1": contents.help.manual_page,
        **under(f"{data}/data/share", contents.help.completions("site-functions")),
        **under(f"{info}/licenses", contents.licences),
        f"{info}/METADATA": of_lines(metadata),
        f"{info}/WHEEL": of_lines(["Wheel-Version: 1.0", "Generator: terrane", "Root-Is-Purelib: false", *tags]),
    }
    record = []
    for name, file in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")
        record.append(f"{name},sha256={digest},{len(file.content)}")
    return files | {f"{info}/RECORD": of_lines([*record, f"{info}/RECORD,,"])}


def of_lines(lines: list[str]) -> File:
    return File("".join(f"{line}\n" for line in lines).encode())
