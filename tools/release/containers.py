"""Writes files into a tar, zip or Debian archive. The same files always give the same bytes."""

import gzip
import io
import os
import stat
import subprocess
import tarfile
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class File:
    content: bytes
    is_program: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_program else 0o644


Files = dict[str, File]


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": file for name, file in files.items()}


@dataclass(frozen=True)
class Packer:
    timestamp: int
    level: int

    def tar(self, path: Path, files: Files) -> None:
        with (
            gzip.GzipFile(path, "wb", self.level, mtime=self.timestamp) as compressed,
            tarfile.open(fileobj=compressed, mode="w") as archive,
        ):
            for name, file in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(file.content)
                entry.mode = file.mode
                entry.mtime = self.timestamp
                archive.addfile(entry, io.BytesIO(file.content))

    def zip(self, path: Path, files: Files) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for name, file in files.items():
                entry = zipfile.ZipInfo(name, time.gmtime(self.timestamp)[:6])
                # Modes count only in an entry that says that Unix made it.
                entry.create_system = 3
                entry.external_attr = (stat.S_IFREG | file.mode) << 16
                archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED, self.level)

    def deb(self, path: Path, files: Files) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch)
            for name, file in files.items():
                (top / name).parent.mkdir(parents=True, exist_ok=True)
                (top / name).write_bytes(file.content)
                (top / name).chmod(file.mode)
            for folder in top.glob("**/"):
                folder.chmod(0o755)
            # Ubuntu's default is zstd, which Debian 11 cannot read.
            command = ["dpkg-deb", "--root-owner-group", "-Zxz", f"-z{self.level}", "--build", scratch, str(path)]
            variables = os.environ | {"SOURCE_DATE_EPOCH": str(self.timestamp)}
            subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
