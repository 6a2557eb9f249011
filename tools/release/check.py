"""Installs each package for this system outside the checkout, and uses it with no Rust on PATH.

Each one applies the quickstart, and with --mirror also a configuration that has a real provider. Nothing is downloaded,
and nothing outside a scratch folder changes.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from project import CHECKSUMS, PACKAGES, ROOT, VERSION
from targets import Target, native_target


class Desk:
    """A home folder, and a PATH that has only the system's own programs."""

    def __init__(self, home: Path) -> None:
        self.home = home
        if sys.platform == "win32":
            self.variables = {name: os.environ[name] for name in ("COMSPEC", "PATHEXT", "SYSTEMROOT")}
            self.variables |= dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"), str(home))
            self.variables["PATH"] = os.environ["SYSTEMROOT"] + r"\System32"
        else:
            self.variables = {"HOME": str(home), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        for program in ("cargo", "rustc"):
            found = shutil.which(program, path=self.variables["PATH"])
            expect(found is None, f"{found} is among the system's programs, so a package could lean on it.")

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=self.home,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )
        words = " ".join(map(str, command))
        expect(done.returncode == 0, f"{done.stdout}{done.stderr}`{words}` ended with status {done.returncode}.")
        return done.stdout

    def copy(self, configuration: str) -> Path:
        folder = self.home / Path(configuration).name
        folder.mkdir()
        shutil.copy(ROOT / configuration / "main.tf", folder)
        return folder


def expect(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def install_archive(desk: Desk, target: Target, package: Path) -> Path:
    # The tar of Windows also opens zip files. Windows would look for a bare name on our own PATH.
    desk.run(shutil.which("tar", path=desk.variables["PATH"]) or "tar", "-xf", package)
    return desk.home / target.folder / target.program


def install_deb(desk: Desk, target: Target, package: Path) -> Path:
    root = desk.home / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    desk.run("dpkg", f"--root={root}", f"--log={desk.home / 'dpkg.log'}", "--force-not-root", "--install", package)
    return root / "usr/bin" / target.program


def install_wheel(desk: Desk, target: Target, package: Path) -> Path:
    desk.run(sys.executable, "-m", "venv", "venv")
    programs = desk.home / "venv" / ("Scripts" if target.system == "windows" else "bin")
    desk.run(programs / "pip", "install", "--no-index", "--disable-pip-version-check", package)
    return programs / target.program


def apply_quickstart(desk: Desk, terrane: Path) -> None:
    folder = desk.copy("examples/quickstart")
    applied = desk.run(terrane, f"-chdir={folder}", "apply", "-auto-approve")
    expect("(local-exec): Wrote 3 pages" in applied, f"{applied}The quickstart's provisioner did not run.")
    page = (folder / "pages/shale.txt").read_text()
    expect(page == "Shale forms when mud settles.\n", f"The quickstart wrote {page!r}.")
    desk.run(terrane, f"-chdir={folder}", "plan", "-detailed-exitcode")


def apply_with_provider(desk: Desk, terrane: Path, mirror: Path) -> None:
    there = f"-chdir={desk.copy('tools/release/provider')}"
    desk.run(terrane, there, "init", f"-plugin-dir={mirror}")
    desk.run(terrane, there, "apply", "-auto-approve")
    length = desk.run(terrane, there, "output", "-raw", "length")
    expect(length == "12", f"The provider made a password of {length} characters, not 12.")
    desk.run(terrane, there, "plan", "-detailed-exitcode")
    desk.run(terrane, there, "destroy", "-auto-approve")


def verify_checksum(package: Path) -> None:
    line = f"{hashlib.sha256(package.read_bytes()).hexdigest()}  {package.name}"
    expect(line in package.with_name(CHECKSUMS).read_text().splitlines(), f"{package} does not match {CHECKSUMS}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/check-packages", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PACKAGES, help="(default: target/dist)")
    parser.add_argument("--mirror", type=Path, help="a filesystem mirror that has hashicorp/random")
    options = parser.parse_args()

    target = native_target()
    installers: dict[str, Callable[[Desk, Target, Path], Path]] = {
        target.archive: install_archive,
        target.wheel: install_wheel,
    }
    if target.deb:
        installers[target.deb] = install_deb
    for name, install in installers.items():
        package = options.folder.resolve() / name
        expect(package.is_file(), f"{package} is missing. scripts/release makes it.")
        verify_checksum(package)
        with tempfile.TemporaryDirectory() as home:
            desk = Desk(Path(home))
            terrane = install(desk, target, package)
            expect(f"Terrane v{VERSION}" in desk.run(terrane, "version").splitlines(), f"{name} has another version.")
            apply_quickstart(desk, terrane)
            if options.mirror:
                apply_with_provider(desk, terrane, options.mirror.resolve())
        print(f"{name} applied the quickstart{' and a real provider' if options.mirror else ''}.")


if __name__ == "__main__":
    main()
