"""Workloads of many roots, and how each tool is told to work on all of them."""

from pathlib import Path

import machine

BUCKET = "states"


def aws_root(name: str, upstream: str | None) -> dict[str, str]:
    """Five objects, with its state in S3. Terragrunt's file gives only the order, so no tool pays for mock outputs."""
    place = f'bucket = "{BUCKET}"\n    use_path_style = true'
    text = f"""
terraform {{
  backend "s3" {{
    {place}
    key          = "{name}"
    use_lockfile = true
  }}
}}
provider "aws" {{ region = "us-east-1" }}
resource "aws_iam_user" "user" {{
  count = 5
  name  = "{name}.${{count.index}}"
  tags  = {{ below = {"data.terraform_remote_state.below.outputs.user" if upstream else '"none"'} }}
}}
output "user" {{ value = aws_iam_user.user[0].arn }}
"""
    if upstream:
        text += f"""
data "terraform_remote_state" "below" {{
  backend = "s3"
  config = {{
    {place}
    key = "{upstream}"
  }}
}}
"""
    order = f'dependencies {{\n  paths = ["../{upstream}"]\n}}\n' if upstream else ""
    return {f"{name}/main.tf": text, f"{name}/terragrunt.hcl": order}


def aws_roots(n: int) -> dict[str, str]:
    """In each ten, one network is read by three stores, and each of those by two applications."""
    files: dict[str, str] = {}
    for root in range(n):
        first, position = root - root % 10, root % 10
        upstream = None if position == 0 else first if position < 4 else first + 1 + position % 3
        files |= aws_root(f"root{root}", None if upstream is None else f"root{upstream}")
    return files


def built_in_roots(n: int) -> dict[str, str]:
    """A tree of roots with ten instances each, in which each is read by four."""
    files = {}
    for root in range(n):
        text = f"""
resource "terraform_data" "item" {{
  count = 10
  input = {"data.terraform_remote_state.below.outputs.id" if root else '"none"'}
}}
output "id" {{ value = terraform_data.item[0].id }}
"""
        if root:
            text += f"""
data "terraform_remote_state" "below" {{
  backend = "local"
  config  = {{ path = "../root{(root - 1) // 4}/terraform.tfstate" }}
}}
"""
        files[f"root{root}/main.tf"] = text
    return files


def for_all_roots(tool: Path, arguments: list[str]) -> list[str]:
    if not machine.is_peer(tool):
        return [str(tool), *arguments, "-all"]
    terragrunt = machine.lab() / "clients/bin/terragrunt"
    return [str(terragrunt), "run", "--all", "--non-interactive", "--no-color", f"--tf-path={tool}", "--", *arguments]


def unchanged_roots(tool: Path, printed: str) -> int:
    return printed.count("No changes. Your infrastructure" if machine.is_peer(tool) else " no changes\n")
