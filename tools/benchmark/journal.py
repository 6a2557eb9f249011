"""What the journal in an S3 bucket saves, and what it costs.

  scripts/lab python3 -B tools/benchmark/journal.py target/release/terrane kills 200
  scripts/lab python3 -B tools/benchmark/journal.py target/release/terrane cost 5

`kills` kills applies and destroys at random moments, and recovers each from a fresh data folder. An object is lost if
the state and the disk disagree about it, and no warning names it. `cost` times 100 objects of one second each, with
every S3 request taking at least 50 ms, with the journal in the bucket and without.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import machine
import relay
from cloud import Cloud, Conditions

OBJECTS = 60
PARALLELISM = 10
BACKEND = """
terraform {
  backend "s3" {
    key            = "app.tfstate"
    use_lockfile   = true
    use_path_style = true
  }
}
"""
FILES = f"""
resource "local_file" "f" {{
  count    = {OBJECTS}
  filename = "out/${{count.index}}"
  content  = "object ${{count.index}}"
  provisioner "local-exec" {{ command = "sleep 0.0${{count.index % 10}}" }}
}}
"""
SLEEPS = """
resource "time_sleep" "s" {
  count           = 100
  create_duration = "1s"
}
"""


class Project:
    """A folder and a bucket of its own."""

    def __init__(self, terrane: Path, work: Path, env: dict[str, str], config: str) -> None:
        self.terrane, self.work, self.env = terrane, work, env
        self.bucket = f"{env['AWS_ENDPOINT_URL']}/{work.name}"
        urllib.request.urlopen(urllib.request.Request(self.bucket, method="PUT")).close()
        work.mkdir()
        (work / "main.tf").write_text(BACKEND + config)
        self.init()

    def run(self, *arguments: str, check: bool = True) -> str:
        command = [str(self.terrane), *arguments]
        done = subprocess.run(command, cwd=self.work, env=self.env, capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr

    def init(self) -> None:
        self.run("init", f"-backend-config=bucket={self.work.name}")

    def on_disk(self) -> set[str]:
        return {f"local_file.f[{path.name}]" for path in self.work.glob("out/*")}

    def delete(self, addresses: set[str]) -> None:
        for path in self.work.glob("out/*"):
            if f"local_file.f[{path.name}]" in addresses:
                path.unlink()

    def pieces(self) -> int:
        with urllib.request.urlopen(self.bucket) as listing:
            return int(listing.read().count(b".terrane-journal/"))

    def kill(self, verb: str, chance: random.Random) -> bool:
        """Waits for some of the work, and a little longer. False if the command ended first."""
        start = len(self.on_disk())
        goal = chance.randint(start, OBJECTS) if verb == "apply" else chance.randint(0, start)
        command, quiet = [str(self.terrane), verb, "-auto-approve"], subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=self.work, env=self.env, stdout=quiet, stderr=quiet, process_group=0)
        while process.poll() is None and abs(len(self.on_disk()) - start) < abs(goal - start):
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.15))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait() == -signal.SIGKILL

    def recover(self) -> tuple[set[str], set[str]]:
        """What a fresh runner has in the state, and what it names."""
        shutil.rmtree(self.work / ".terraform")
        self.init()
        for lock in re.findall(r"ID: +(\S+)", self.run("plan", "-refresh=false", check=False)):
            self.run("force-unlock", "-force", lock)
        listed = self.run("state", "list", check=False)
        return set(re.findall(r"(?m)^local_file\S+", listed)), set(re.findall(r"- (local_file\S+) may", listed))


def kills(terrane: Path, top: Path, env: dict[str, str], wanted: int) -> bool:
    """Each project is killed up to three times in a row, and then one command runs to its end."""
    chance = random.Random(1)
    totals = dict.fromkeys(["kills", "objects", "only named", "lost", "stray pieces"], 0)
    while totals["kills"] < wanted:
        project = Project(terrane, top / f"kills-{chance.getrandbits(40)}", env, FILES)
        named_before: set[str] = set()
        for verb in ["apply", *chance.choices(["apply", "destroy"], k=2)][: wanted - totals["kills"]]:
            totals["kills"] += project.kill(verb, chance)
            stored, named = project.recover()
            unclear = project.on_disk() ^ stored
            totals["objects"] += len(project.on_disk() | stored)
            totals["only named"] += len(unclear & named)
            # Only calls in flight may be merely named.
            totals["lost"] += len(unclear - named) + max(0, len(named - named_before) - PARALLELISM)
            named_before = named
            # As the warning asks: it ends with the next command that is not killed.
            project.delete((unclear & named) - stored)
        project.run("apply", "-auto-approve")
        totals["lost"] += len(project.on_disk() ^ project.recover()[0])
        totals["stray pieces"] += project.pieces()
    print(json.dumps(totals))
    return totals["lost"] == 0


def cost(terrane: Path, top: Path, env: dict[str, str], runs: int) -> None:
    seconds: dict[str, list[float]] = {"on": [], "off": []}
    cloud = Cloud(env["AWS_ENDPOINT_URL"])
    cloud.begin(Conditions(latency=0.05))
    with relay.serving(cloud.answer) as distant:
        for run in range(runs):
            for setting, times in seconds.items():
                own = {**env, "AWS_ENDPOINT_URL": distant, "TERRANE_BACKEND_JOURNAL": setting}
                project = Project(terrane, top / f"journal-{setting}-{run}", own, SLEEPS)
                start = time.perf_counter()
                project.run("apply", "-auto-approve")
                times.append(time.perf_counter() - start)
    on, off = (statistics.median(times) for times in seconds.values())
    print(f"on {on:.2f} s, off {off:.2f} s: {on / off - 1:.1%} slower (medians of {runs})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("terrane", type=machine.tool)
    parser.add_argument("check", choices=["kills", "cost"])
    parser.add_argument("times", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, machine.moto() as endpoint:
        top = Path(scratch)
        env = {**machine.environment(top / "home", "env/plugins"), "AWS_ENDPOINT_URL": endpoint}
        if options.check == "cost":
            cost(options.terrane, top, env, options.times)
        elif not kills(options.terrane, top, env, options.times):
            sys.exit(1)


if __name__ == "__main__":
    main()
