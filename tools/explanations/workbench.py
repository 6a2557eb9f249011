"""A working folder with a moto server of its own."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edits import Files

Change = dict[str, Any]  # an element of `resource_changes`
PLAN = "next.plan"


class Refused(Exception):
    """The command failed, as it does after an edit that makes no sense."""


def without_keys(address: str) -> str:
    return re.sub(r'\[(\d+|"[^"]*")\]', "", address)


class Workbench:
    def __init__(self, folder: Path, env: dict[str, str], terrane: Path) -> None:
        self.folder, self.env, self.terrane = folder, env, terrane

    def write(self, files: Files) -> None:
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def run(self, *arguments: str, binary: Path | None = None) -> str:
        command = [str(binary or self.terrane), *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode == 1:
            raise Refused(done.stderr)
        done.check_returncode()
        return done.stdout

    def changes(self, *flags: str) -> list[Change]:
        """Saves a plan, and gives what it does to managed objects, moves included."""
        self.run("plan", f"-out={PLAN}", *flags)
        changes = json.loads(self.run("show", "-json", PLAN)).get("resource_changes", [])
        managed = [change for change in changes if change["mode"] == "managed"]
        return [
            change for change in managed if change["change"]["actions"] != ["no-op"] or "previous_address" in change
        ]

    def blocks(self) -> set[str]:
        return {without_keys(address) for address in self.run("state", "list").splitlines()}

    def share_of_memory(self) -> float:
        """What the `terrane` key adds to the size of the state."""
        text = (self.folder / "terraform.tfstate").read_text()
        rest, found = re.subn(r',\n  "terrane": \{\n.*?\n  \}', "", text, flags=re.DOTALL)
        assert found == 1
        return len(text) / len(rest) - 1


@contextlib.contextmanager
def workbench(terrane: Path) -> Iterator[Workbench]:
    lab = Path(os.environ["TERRANE_TEST_LAB"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [str(lab / "venv/bin/moto_server"), "-H", "127.0.0.1", "-p", str(port)]
    quiet = subprocess.DEVNULL
    with tempfile.TemporaryDirectory() as home, subprocess.Popen(serve, stdout=quiet, stderr=quiet) as moto:
        try:
            wait_for(port)
            settings = Path(home, "cli.tfrc")
            settings.write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{lab}/env/plugins" }}\n}}\n')
            env = {
                "PATH": os.environ["PATH"],
                "HOME": home,
                "TF_CLI_CONFIG_FILE": str(settings),
                "CHECKPOINT_DISABLE": "1",
            }
            env |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}
            env |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}
            # A bucket's tags are read from a host that is named for the account, so moto is the proxy too.
            env["HTTP_PROXY"] = env["AWS_ENDPOINT_URL"]
            yield Workbench(Path(home, "work"), env, terrane)
        finally:
            moto.kill()


def wait_for(port: int) -> None:
    for _ in range(600):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("moto did not start")
