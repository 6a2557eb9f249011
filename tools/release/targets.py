"""The systems that get packages, and what each package is called."""

import platform
from dataclasses import dataclass

from project import VERSION


@dataclass(frozen=True)
class Target:
    triple: str
    system: str
    architecture: str
    wheel_platforms: tuple[str, ...]
    oldest_macos: str | None = None

    @property
    def is_linked_by_zig(self) -> bool:
        return self.triple.endswith(("-linux-musl", "-windows-gnu"))

    @property
    def runs_here(self) -> bool:
        machine = platform.machine().lower()
        architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
        return (self.system, self.architecture) == (platform.system().lower(), architecture)

    @property
    def program(self) -> str:
        return "terrane.exe" if self.system == "windows" else "terrane"

    @property
    def folder(self) -> str:
        """The one folder at the top of the archive."""
        return f"terrane_{VERSION}_{self.system}_{self.architecture}"

    @property
    def archive(self) -> str:
        return self.folder + (".zip" if self.system == "windows" else ".tar.gz")

    @property
    def deb(self) -> str | None:
        return f"terrane_{VERSION}_{self.architecture}.deb" if self.system == "linux" else None

    @property
    def wheel(self) -> str:
        return f"terrane-{VERSION}-py3-none-{'.'.join(self.wheel_platforms)}.whl"


def _linux(processor: str, architecture: str) -> Target:
    # A static binary runs beside either C library.
    platforms = tuple(f"{tag}_{processor}" for tag in ("manylinux2014", "manylinux_2_17", "musllinux_1_1"))
    return Target(f"{processor}-unknown-linux-musl", "linux", architecture, platforms)


# Of two for one system, the first is its default.
TARGETS = {
    target.triple: target
    for target in (
        _linux("x86_64", "amd64"),
        _linux("aarch64", "arm64"),
        Target("x86_64-pc-windows-msvc", "windows", "amd64", ("win_amd64",)),
        Target("x86_64-pc-windows-gnu", "windows", "amd64", ("win_amd64",)),
        Target("aarch64-apple-darwin", "darwin", "arm64", ("macosx_11_0_arm64",), oldest_macos="11.0"),
        Target("x86_64-apple-darwin", "darwin", "amd64", ("macosx_10_13_x86_64",), oldest_macos="10.13"),
    )
}


def native_target() -> Target:
    for target in TARGETS.values():
        if target.runs_here:
            return target
    raise SystemExit(f"There are no packages for {platform.system()} on {platform.machine()}.")
