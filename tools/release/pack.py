"""Builds Terrane for each target, and packs it as an archive, a wheel and, for Linux, a .deb.

Linux and windows-gnu are built on Linux, with scripts/cross. The others are built on their own system.
"""

import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import layouts
import licences
from containers import File, Packer
from layouts import Contents, Help
from project import CHECKSUMS, PACKAGES, ROOT, VERSION, output_of, timestamp
from targets import TARGETS, Target, native_target


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/release", description=__doc__)
    parser.add_argument("targets", nargs="*", type=target_named, metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--binary", type=existing_file, help="pack this, for one target, and build nothing")
    parser.add_argument(
        "--host-binary",
        type=existing_file,
        help="prints the manual page and the completions when no target runs here (default: a debug build)",
    )
    parser.add_argument("--quick", action="store_true", help="compress lightly")
    parser.add_argument("--into", type=Path, default=PACKAGES, metavar="FOLDER", help="(default: target/dist)")
    options = parser.parse_args()
    options.targets = options.targets or [native_target()]
    if options.binary and len(options.targets) > 1:
        parser.error("--binary goes with one target")
    if len({target.archive for target in options.targets}) < len(options.targets):
        parser.error("two targets for one system would have packages of the same name")
    return options


def target_named(triple: str) -> Target:
    if triple not in TARGETS:
        raise argparse.ArgumentTypeError(f"{triple} is none of {', '.join(TARGETS)}")
    return TARGETS[triple]


def existing_file(path: str) -> Path:
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{path} is no file")
    return Path(path).resolve()


def build(target: Target) -> Path:
    # Panic messages name source files, and should not name the builder's home folder.
    flags = [f"--remap-path-prefix={os.environ.get('CARGO_HOME') or Path.home() / '.cargo'}=/cargo"]
    if target.triple.endswith("-msvc"):
        flags.append("-Ctarget-feature=+crt-static")
    variables = os.environ | {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)}
    if target.oldest_macos:
        variables["MACOSX_DEPLOYMENT_TARGET"] = target.oldest_macos

    if target.is_linked_by_zig:
        command = ["scripts/cross", "build", target.triple]
    else:
        output_of("rustup", "target", "add", target.triple)
        command = ["cargo", "build", "--target", target.triple]
    command += ["--locked", "--profile", "tuned", "--package", "terrane", "--target-dir", "target"]
    subprocess.run(command, cwd=ROOT, env=variables, check=True)

    binary = ROOT / "target" / target.triple / "tuned" / target.program
    if target.system == "linux" and "NEEDED" in output_of("readelf", "--dynamic", binary):
        sys.exit(f"{binary} is not statically linked.")
    return binary


def runnable(binaries: dict[Target, Path]) -> Path:
    for target, binary in binaries.items():
        if target.runs_here:
            return binary
    output_of("cargo", "build", "--locked", "--package", "terrane", "--target-dir", "target")
    return ROOT / "target" / "debug" / native_target().program


def gather(target: Target, binary: Path, printed: Help) -> Contents:
    texts = layouts.from_checkout("LICENSE-APACHE", "LICENSE-MIT") | {
        "LICENSES-THIRD-PARTY.txt": File(licences.of_third_parties(target)),
        "LICENSES-RUST.html": File(licences.of_standard_library()),
    }
    return Contents(target, File(binary.read_bytes(), is_program=True), printed, texts)


def pack(contents: Contents, packer: Packer, folder: Path) -> None:
    target = contents.target
    write_archive = packer.zip if target.archive.endswith(".zip") else packer.tar
    write_archive(folder / target.archive, layouts.archive(contents))
    packer.zip(folder / target.wheel, layouts.wheel(contents))
    if target.deb:
        packer.deb(folder / target.deb, layouts.deb(contents))


def write_checksums(folder: Path) -> None:
    """Covers the packages of earlier runs too, so that targets can be packed one at a time."""
    (folder / CHECKSUMS).unlink(missing_ok=True)
    lines = []
    for package in sorted(folder.glob(f"terrane[_-]{VERSION}[_-]*")):
        lines.append(f"{hashlib.sha256(package.read_bytes()).hexdigest()}  {package.name}")
        print(f"{package.stat().st_size / 1e6:6.1f} MB  {package}")
    (folder / CHECKSUMS).write_bytes(layouts.of_lines(lines).content)


def main() -> None:
    options = parse_options()
    binaries = {target: options.binary or build(target) for target in options.targets}
    host_binary = options.host_binary or runnable(binaries)
    if f"Terrane v{VERSION}" not in output_of(host_binary, "version").splitlines():
        sys.exit(f"{host_binary} is not Terrane {VERSION}, the version of this checkout.")
    printed = Help.printed_by(host_binary)

    packer = Packer(timestamp(), level=1 if options.quick else 9)
    options.into.mkdir(parents=True, exist_ok=True)
    for target, binary in binaries.items():
        pack(gather(target, binary, printed), packer, options.into)
    write_checksums(options.into)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
