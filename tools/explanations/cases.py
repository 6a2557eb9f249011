"""The public modules that are tried, and the values that their inputs may take. The first of each is applied."""

from dataclasses import dataclass

Json = None | bool | int | str | list["Json"] | dict[str, "Json"]

TAGS: list[Json] = [
    {"Team": "web", "Cost": "12"},
    {"Team": "core", "Cost": "12"},
    {"Team": "web"},
    {"Team": "web", "Cost": "12", "Tier": "gold"},
]
USER = "arn:aws:iam::123456789012:user/"
READING = '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}'


@dataclass(frozen=True)
class Call:
    name: str
    source: str  # below the folder of modules
    inputs: dict[str, list[Json]]
    wiring: str = ""  # arguments that refer to other blocks


@dataclass(frozen=True)
class Case:
    name: str
    calls: list[Call]
    blocks: str = ""


def trust(service: str, *actions: str) -> Json:
    return {"trusted": {"actions": list(actions), "principals": [{"type": "Service", "identifiers": [service]}]}}


def expiry(days: int) -> Json:
    return [{"id": "expire", "enabled": True, "expiration": {"days": days}, "filter": {"prefix": "logs/"}}]


def columns(**types: str) -> Json:
    return [{"name": name, "type": kind} for name, kind in types.items()]


def index(projection: str) -> Json:
    return {"name": "by_title", "hash_key": "title", "projection_type": projection}


def port(number: int, block: str) -> Json:
    return {"from_port": number, "to_port": number, "protocol": "tcp", "cidr_blocks": block}


VPC = Call(
    "vpc",
    "terraform-aws-vpc",
    {
        "name": ["shop", "store"],
        "cidr": ["10.0.0.0/16", "10.0.0.0/17"],
        "azs": [
            ["us-east-1a", "us-east-1b", "us-east-1c"],
            ["us-east-1a", "us-east-1b"],
            ["us-east-1a", "us-east-1c", "us-east-1d"],
        ],
        "private_subnets": [
            ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"],
            ["10.0.1.0/24", "10.0.3.0/24"],
            ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24", "10.0.4.0/24"],
        ],
        "public_subnets": [["10.0.101.0/24", "10.0.102.0/24"], ["10.0.111.0/24", "10.0.102.0/24"], ["10.0.101.0/24"]],
        "database_subnets": [[], ["10.0.51.0/24", "10.0.52.0/24"]],
        "enable_nat_gateway": [True, False],
        "single_nat_gateway": [True, False],
        "enable_dns_hostnames": [True, False],
        "map_public_ip_on_launch": [False, True],
        "manage_default_network_acl": [False],
        "private_subnet_tags": [{"Role": "internal"}, {"Role": "apps"}, {}],
        "tags": TAGS,
    },
)
BUCKET = Call(
    "bucket",
    "terraform-aws-s3-bucket",
    {
        "bucket": ["shop-assets", "shop-media"],
        "force_destroy": [False, True],
        "versioning": [{"enabled": True}, {"enabled": False}, {}],
        "lifecycle_rule": [[], expiry(30)],
        "attach_deny_insecure_transport_policy": [True, False],
        "attach_require_latest_tls_policy": [False, True],
        "block_public_acls": [True, False],
        "control_object_ownership": [True, False],
        "object_ownership": ["BucketOwnerEnforced", "ObjectWriter"],
        "cors_rule": [
            [{"allowed_methods": ["GET"], "allowed_origins": ["https://a.example"]}],
            [{"allowed_methods": ["GET", "PUT"], "allowed_origins": ["https://a.example"]}],
        ],
        "tags": TAGS,
    },
)
KEY = Call(
    "key",
    "terraform-aws-kms",
    {
        "description": ["Orders", "Payments"],
        "deletion_window_in_days": [7, 14],
        "enable_key_rotation": [True, False],
        "multi_region": [False, True],
        "key_administrators": [[f"{USER}admin"], [f"{USER}admin", f"{USER}audit"], []],
        "key_users": [[f"{USER}app"], [f"{USER}batch"]],
        "aliases": [["orders", "billing"], ["orders"], ["orders", "invoices"]],
        "tags": TAGS,
    },
)
TABLE = Call(
    "table",
    "terraform-aws-dynamodb-table",
    {
        "name": ["orders", "purchases"],
        "hash_key": ["id"],
        "range_key": ["title"],
        "attributes": [columns(id="S", title="S"), columns(id="N", title="S")],
        "global_secondary_indexes": [[index("ALL")], [index("KEYS_ONLY")]],
        "resource_policy": [READING, READING.replace("Get", "Put")],
        "point_in_time_recovery_enabled": [False, True],
        "deletion_protection_enabled": [False, True],
        "server_side_encryption_enabled": [False, True],
        "table_class": ["STANDARD", "STANDARD_INFREQUENT_ACCESS"],
        "autoscaling_enabled": [False, True],
        "tags": TAGS,
    },
)
TABLE_OUTPUTS = """
output "table_arn" { value = module.table.dynamodb_table_arn }
output "table_id" { value = module.table.dynamodb_table_id }
"""
ROLE = Call(
    "role",
    "terraform-aws-iam/modules/iam-role",
    {
        "name": ["worker", "runner"],
        "use_name_prefix": [False, True],
        "description": ["Runs jobs", "Runs tasks"],
        "max_session_duration": [3600, 7200],
        "create_instance_profile": [True, False],
        "trust_policy_permissions": [
            trust("ec2.amazonaws.com", "sts:AssumeRole"),
            trust("ecs.amazonaws.com", "sts:AssumeRole"),
            trust("ec2.amazonaws.com", "sts:AssumeRole", "sts:TagSession"),
        ],
        "tags": TAGS,
    },
    "policies = { own = module.policy.arn }",
)
ROLE_POLICY = Call(
    "policy",
    "terraform-aws-iam/modules/iam-policy",
    {"name": ["reading", "fetching"], "path": ["/", "/apps/"], "policy": [READING, READING.replace("Get", "Put")]},
)
GROUP = Call(
    "group",
    "terraform-aws-security-group",
    {
        "name": ["web", "front"],
        "description": ["Web servers", "Front servers"],
        "ingress_rules": [["https-443-tcp", "http-80-tcp"], ["https-443-tcp"], ["ssh-tcp", "http-80-tcp"]],
        "ingress_cidr_blocks": [["10.1.0.0/16"], ["10.2.0.0/16"], ["10.1.0.0/16", "10.3.0.0/16"]],
        "ingress_with_cidr_blocks": [[port(8080, "10.9.0.0/16")], [port(8081, "10.9.0.0/16")], []],
        "egress_rules": [[], ["https-443-tcp"]],
        "tags": TAGS,
    },
    "vpc_id = aws_vpc.main.id",
)
LABEL = Call(
    "label",
    "terraform-null-label",
    {
        "namespace": ["eg", "acme"],
        "environment": ["ue1", "uw2"],
        "stage": ["test", "live"],
        "name": ["app", "api"],
        "attributes": [["blue"], ["green"], []],
        "delimiter": ["-", "_"],
        "label_key_case": ["title", "lower"],
        "id_length_limit": [0, 12],
        "tags": TAGS,
    },
)
JOBS_LABEL = Call("jobs", LABEL.source, {"attributes": [["jobs"], ["tasks"]]}, "context = module.label.context")
LABELLED = """
resource "aws_iam_user" "app" {
  name = module.label.id
  tags = module.label.tags
}
resource "aws_ssm_parameter" "jobs" {
  name           = "/${module.jobs.id}/size"
  type           = "String"
  insecure_value = "small"
  tags           = module.jobs.tags
}
"""

CASES = [
    Case("vpc", [VPC]),
    Case("s3-bucket", [BUCKET]),
    Case("kms", [KEY]),
    Case("dynamodb-table", [TABLE], TABLE_OUTPUTS),
    Case("iam", [ROLE, ROLE_POLICY]),
    Case("security-group", [GROUP], 'resource "aws_vpc" "main" {\n  cidr_block = "10.1.0.0/16"\n}\n'),
    Case("label", [LABEL, JOBS_LABEL], LABELLED),
]
