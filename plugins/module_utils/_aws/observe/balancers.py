"""Load balancers of both generations as observed, and how to read them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..._engine.apply import gather
from ..._engine.plan import Json
from ..client import Aws
from ..faults import AwsError
from ..spec.balancers import HealthCheck
from ..tags import Scheme, Tags, from_aws
from .network import Tagged

TAGS_PER_CALL = 20
# AWS's default for a network load balancer's HTTP and HTTPS health checks.
HEALTHY_CODES = "200-399"


class Listener(NamedTuple):
    port: int
    protocol: str
    # For a classic load balancer, PROTOCOL:port on the instances. Otherwise the target groups' ARNs.
    target: str
    arn: str = ""


@dataclass(frozen=True)
class Balancer(Tagged):
    """The id is the name of a classic load balancer, and the ARN of any other."""

    name: str
    type: str
    scheme: str
    dns_name: str
    state: str
    subnet_ids: frozenset[str]
    group_ids: frozenset[str]
    listeners: tuple[Listener, ...] = ()
    health_check: HealthCheck | None = None
    instance_ids: frozenset[str] = frozenset()
    dualstack: bool = False
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def parse(item: Json) -> Balancer:
        common = {
            "managed": False,
            "tags": {},
            "name": item["LoadBalancerName"],
            "scheme": item.get("Scheme") or "internet-facing",
            "dns_name": item.get("DNSName", ""),
            "group_ids": frozenset(item.get("SecurityGroups", [])),
        }
        if "LoadBalancerArn" in item:
            return Balancer(
                id=item["LoadBalancerArn"],
                vpc_id=item.get("VpcId", ""),
                type="nlb" if item["Type"] == "network" else item["Type"],
                state=item["State"]["Code"],
                subnet_ids=frozenset(zone["SubnetId"] for zone in item.get("AvailabilityZones", [])),
                dualstack=item.get("IpAddressType") == "dualstack",
                **common,
            )
        listeners = [description["Listener"] for description in item.get("ListenerDescriptions", [])]
        return Balancer(
            id=item["LoadBalancerName"],
            vpc_id=item.get("VPCId", ""),
            type="classic",
            state="active",
            subnet_ids=frozenset(item.get("Subnets", [])),
            listeners=tuple(sorted(map(_classic_listener, listeners))),
            health_check=_classic_health_check(item.get("HealthCheck", {})),
            instance_ids=frozenset(instance["InstanceId"] for instance in item.get("Instances", [])),
            **common,
        )


def _classic_listener(item: Json) -> Listener:
    target = f"{item.get('InstanceProtocol') or item['Protocol']}:{item['InstancePort']}"
    return Listener(item["LoadBalancerPort"], item["Protocol"].upper(), target.upper())


def _classic_health_check(item: Json) -> HealthCheck | None:
    if not item.get("Target"):
        return None
    protocol, _colon, rest = item["Target"].partition(":")
    port, slash, path = rest.partition("/")
    timing = (item[key] for key in ("Interval", "Timeout", "HealthyThreshold", "UnhealthyThreshold"))
    return HealthCheck(protocol.upper(), int(port), slash + path or None, *timing)


@dataclass(frozen=True)
class TargetGroup(Tagged):
    name: str
    port: int
    target_type: str
    balancer_ids: frozenset[str]
    health_check: HealthCheck
    healthy_codes: str
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def parse(item: Json) -> TargetGroup:
        port, probed, protocol = (
            item.get("Port", 0),
            item.get("HealthCheckPort", ""),
            item.get("HealthCheckProtocol", ""),
        )
        timing = (
            "HealthCheckIntervalSeconds",
            "HealthCheckTimeoutSeconds",
            "HealthyThresholdCount",
            "UnhealthyThresholdCount",
        )
        return TargetGroup(
            id=item["TargetGroupArn"],
            managed=False,
            tags={},
            vpc_id=item.get("VpcId", ""),
            name=item["TargetGroupName"],
            port=port,
            target_type=item.get("TargetType", "instance"),
            balancer_ids=frozenset(item.get("LoadBalancerArns", [])),
            health_check=HealthCheck(
                protocol,
                int(probed) if probed.isdigit() else port,
                item.get("HealthCheckPath") if protocol.startswith("HTTP") else None,
                *(item.get(key, 0) for key in timing),
            ),
            healthy_codes=item.get("Matcher", {}).get("HttpCode", HEALTHY_CODES),
        )


T = TypeVar("T", Balancer, TargetGroup)


def list_balancers(aws: Aws, service: str, **params: Any) -> list[Balancer]:
    key = "LoadBalancerDescriptions" if service == "elb" else "LoadBalancers"
    return [Balancer.parse(item) for item in unless_gone(aws, service, "describe_load_balancers", key, **params)]


def list_target_groups(aws: Aws, **params: Any) -> list[TargetGroup]:
    return [
        TargetGroup.parse(item)
        for item in unless_gone(aws, "elbv2", "describe_target_groups", "TargetGroups", **params)
    ]


def unless_gone(aws: Aws, service: str, operation: str, key: str, **params: Any) -> list[Json]:
    try:
        return aws.listing(service, operation, key, **params)
    except AwsError as error:
        if error.code.endswith("NotFound"):
            return []
        raise


def with_tags(aws: Aws, scheme: Scheme, resources: Sequence[T]) -> list[T]:
    """ELB cannot filter by tag, and lists no tags. What has been deleted since the listing is left out."""
    reads = {}
    for service in ("elb", "elbv2"):
        ids = [resource.id for resource in resources if resource.id.startswith("arn:") == (service == "elbv2")]
        for at in range(0, len(ids), TAGS_PER_CALL):
            reads[service, at] = partial(read_tags, aws, service, ids[at : at + TAGS_PER_CALL])
    tags = {id_: found for batch in gather(reads).values() for id_, found in batch.items()}
    return [replace(r, tags=tags[r.id], managed=scheme.owns(tags[r.id])) for r in resources if r.id in tags]


def read_tags(aws: Aws, service: str, ids: list[str]) -> dict[str, Tags]:
    plural, singular = (
        ("LoadBalancerNames", "LoadBalancerName") if service == "elb" else ("ResourceArns", "ResourceArn")
    )
    found = unless_gone(aws, service, "describe_tags", "TagDescriptions", **{plural: ids})
    if not found and len(ids) > 1:  # One that has just gone fails the whole batch.
        return {id_: tags for one in ids for id_, tags in read_tags(aws, service, [one]).items()}
    return {item[singular]: from_aws(item) for item in found}


def details(aws: Aws, resource: Balancer | TargetGroup) -> dict[tuple[str, str], Callable[[], Any]]:
    """The reads that fill in the rest of a resource, by its id and the field that each fills."""

    def attributes(operation: str, **params: str) -> Json:
        return {item["Key"]: item.get("Value") for item in unless_gone(aws, "elbv2", operation, "Attributes", **params)}

    def classic_attributes() -> Json:
        found = aws.call("elb", "describe_load_balancer_attributes", LoadBalancerName=resource.id)[
            "LoadBalancerAttributes"
        ]
        return {
            "cross_zone": found.get("CrossZoneLoadBalancing", {}).get("Enabled", False),
            "idle_timeout": found.get("ConnectionSettings", {}).get("IdleTimeout"),
        }

    if isinstance(resource, TargetGroup):
        return {
            (resource.id, "attributes"): partial(
                attributes, "describe_target_group_attributes", TargetGroupArn=resource.id
            )
        }
    if resource.type == "classic":
        return {(resource.id, "attributes"): classic_attributes}
    return {
        (resource.id, "attributes"): partial(
            attributes, "describe_load_balancer_attributes", LoadBalancerArn=resource.id
        ),
        (resource.id, "listeners"): partial(read_listeners, aws, resource.id),
    }


def read_listeners(aws: Aws, arn: str) -> tuple[Listener, ...]:
    listeners = []
    for item in unless_gone(aws, "elbv2", "describe_listeners", "Listeners", LoadBalancerArn=arn):
        groups = {
            group["TargetGroupArn"]
            for action in item.get("DefaultActions", [])
            for group in [action, *action.get("ForwardConfig", {}).get("TargetGroups", [])]
            if group.get("TargetGroupArn")
        }
        listeners.append(
            Listener(item.get("Port", 0), item.get("Protocol", ""), " ".join(sorted(groups)), item["ListenerArn"])
        )
    return tuple(sorted(listeners))
