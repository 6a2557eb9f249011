"""What the checkout says about itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ROOT / "target" / "dist"

_WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]["package"]
_BINARY = tomllib.loads((ROOT / "crates/terrane/Cargo.toml").read_text("utf-8"))["package"]
VERSION: str = _WORKSPACE["version"]
LICENCE: str = _WORKSPACE["license"]
SUMMARY: str = _BINARY["description"]
CHECKSUMS = f"terrane_{VERSION}_SHA256SUMS"

if not re.fullmatch(r"\d+\.\d+\.\d+", VERSION):
    sys.exit(f"The version must be three numbers, not {VERSION}: Debian and Python spell a pre-release in other ways.")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def tracked_files(*paths: str) -> list[str]:
    """Leaves out what a user has made there, such as an example's state."""
    return output_of("git", "ls-files", "-z", "--", *paths).split("\0")[:-1]


def timestamp() -> int:
    """Every packed file has this time, so that the same inputs give the same bytes."""
    return int(os.environ.get("SOURCE_DATE_EPOCH") or output_of("git", "log", "-1", "--format=%ct"))
