"""Argument specs, in the groups that plugins/doc_fragments documents."""

from __future__ import annotations

from typing import Any

from .._engine.plan import Json


def _text(**more: Any) -> Json:
    return {"type": "str", **more}


def _number(**more: Any) -> Json:
    return {"type": "int", **more}


def _flag(**more: Any) -> Json:
    return {"type": "bool", **more}


def _texts(**more: Any) -> Json:
    return {"type": "list", "elements": "str", **more}


def _section(**options: Json) -> Json:
    return {"type": "dict", "options": options}


def _sections(**options: Json) -> Json:
    return {"type": "list", "elements": "dict", "options": options}


CONNECTION = {
    "region": _text(aliases=["aws_region"]),
    "profile": _text(aliases=["aws_profile"]),
    "access_key": _text(aliases=["aws_access_key_id", "aws_access_key"], no_log=False),
    "secret_key": _text(aliases=["aws_secret_access_key", "aws_secret_key"], no_log=True),
    "session_token": _text(aliases=["aws_session_token"], no_log=True),
    "endpoint_url": _text(aliases=["aws_endpoint_url"]),
    "validate_certs": _flag(default=True),
    "aws_ca_bundle": {"type": "path"},
    "assume_role_arn": _text(),
    "wait_timeout": _number(default=600),
}
STATE = {"state": _text(default="present", choices=["present", "absent"])}
CLUSTER = {
    **CONNECTION,
    "cluster_name": _text(required=True),
    "tag_prefix": _text(default="underlay.cloud"),
    "vpc": _section(
        id=_text(),
        cidr=_text(),
        secondary_cidrs=_texts(),
        ipv6=_flag(),
        dns64=_flag(default=False),
        gateway_endpoints=_texts(choices=["s3", "dynamodb"]),
        subnet_layout=_text(default="eighths", choices=["eighths", "cluster_api", "cluster_api_prefer_public"]),
        tag_borrowed_subnets=_flag(default=True),
    ),
}
WRITES = {
    **STATE,
    "tags": {"type": "dict"},
    "wait": _flag(default=True),
    "prune": _flag(default=True),
    "allow": _texts(default=[], choices=["lose_egress_ip", "change_endpoint"]),
}
APPROVAL = {"approved_plan": _text()}
SUBNETS = {
    "zone_count": _number(),
    "zones": _texts(),
    "subnets": _sections(
        id=_text(), cidr=_text(), zone=_text(), public=_flag(), pods=_flag(), name=_text(), tags={"type": "dict"}
    ),
}
EGRESS = {
    "nat": _section(
        mode=_text(default="per_zone", choices=["per_zone", "single", "none"]),
        allocation_ids=_texts(),
        subnets=_texts(),
    ),
    "routes": _sections(
        destination=_text(required=True),
        target=_text(required=True),
        tables=_text(default="private", choices=["private", "public", "all"]),
    ),
}

GROUP_ROLES = ("apiserver_lb", "controlplane", "node", "lb", "bastion")
_RULES = _sections(
    protocol=_text(default="tcp"),
    ports=_texts(),
    icmp_type=_number(),
    icmp_code=_number(),
    cidrs=_texts(),
    groups=_texts(),
    nat_gateway_ips=_flag(default=False),
    description=_text(),
)
SECURITY_GROUPS = {
    "security_groups": _section(
        api_allowed_cidrs=_texts(default=["0.0.0.0/0"]),
        node_port_cidrs=_texts(),
        bastion_allowed_cidrs=_texts(),
        cni=_text(default="calico", choices=["calico", "cilium", "flannel", "none"]),
        overrides=_section(**{role: _text() for role in GROUP_ROLES}),
        rules=_section(**dict.fromkeys(GROUP_ROLES, _RULES)),
        purge_rules=_flag(default=True),
        max_rules=_number(default=60),
    )
}

_HEALTH_CHECK = _section(
    protocol=_text(default="tcp", choices=["tcp", "ssl", "http", "https"]),
    port=_number(),
    path=_text(),
    interval=_number(default=5),
    timeout=_number(default=4),
    healthy_threshold=_number(default=2),
    unhealthy_threshold=_number(default=6),
)
_BALANCER = _section(
    type=_text(default="classic", choices=["classic", "nlb", "none"]),
    scheme=_text(default="internet-facing", choices=["internet-facing", "internal"]),
    port=_number(default=6443),
    name=_text(),
    endpoint=_text(),
    subnets=_texts(),
    health_check=_HEALTH_CHECK,
    cross_zone=_flag(default=False),
    idle_timeout=_number(),
    preserve_client_ip=_flag(default=False),
    listeners=_sections(port=_number(required=True), target_port=_number(), health_check=_HEALTH_CHECK),
    additional_security_groups=_texts(),
)
LOAD_BALANCERS = {"load_balancer": _BALANCER, "secondary_load_balancer": _BALANCER}
NETWORK = {**CLUSTER, **SUBNETS, **EGRESS, **SECURITY_GROUPS, **LOAD_BALANCERS}
MEMBER = {
    **CONNECTION,
    **STATE,
    "name": _text(aliases=["load_balancer"]),
    "type": _text(choices=["classic", "nlb", "none"]),
    "instances": _texts(aliases=["instance_ids"], default=[]),
}


def with_defaults(section: Json, given: Json | None) -> Json:
    """An omitted section, as if it had been given empty."""
    return given or {name: option.get("default") for name, option in section["options"].items()}
