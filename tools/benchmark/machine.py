"""The lab that `scripts/lab` installs: its providers, the peers and an AWS stand-in."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

PEERS = ("terraform", "tofu")


def lab() -> Path:
    return Path(os.environ["TERRANE_TEST_LAB"])


def tool(name: str) -> Path:
    """A peer by name, or any other binary by path."""
    return lab() / "peers/bin" / name if name in PEERS else Path(name).resolve()


def is_peer(binary: Path) -> bool:
    return binary.name in PEERS


def environment(home: Path, mirror: str = "peers/plugins") -> dict[str, str]:
    """A clean environment whose only source of providers is a mirror in the lab."""
    home.mkdir(parents=True)
    config = home / "cli.tfrc"
    config.write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{lab()}/{mirror}" }}\n}}\n')
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "TF_CLI_CONFIG_FILE": str(config),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": "us-east-1",
    }


@contextlib.contextmanager
def moto() -> Iterator[str]:
    """Yields the address of an empty AWS stand-in."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [str(lab() / "venv/bin/moto_server"), "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not listens(port):
                if server.poll() is not None:
                    raise RuntimeError("moto did not start")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
