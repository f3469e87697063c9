"""The target groups of network load balancers: one for each port on the instances."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...._engine.errors import Failure
from ...._engine.plan import OWN_ID, Change, Json, Ref, Step, Value, edit
from ... import names
from ...client import Aws
from ...observe.balancers import HEALTHY_CODES, Balancer, TargetGroup, list_target_groups
from ...spec.balancers import BalancerSpec, HealthCheck, ListenerSpec
from ...steps import Outputs, call, create
from ...tags import to_aws
from ..site import Site
from . import common

KIND = "target_group"


def _attributes(wanted: BalancerSpec) -> dict[str, str]:
    return {
        # With client IPs preserved, a control plane node cannot reach itself through an internal load balancer.
        "preserve_client_ip.enabled": str(wanted.preserve_client_ip).lower(),
        # An API server that is shutting down gets to finish its requests.
        "target_health_state.unhealthy.connection_termination.enabled": "false",
        "target_health_state.unhealthy.draining_interval_seconds": "300",
    }


def _set_attributes(wanted: BalancerSpec) -> Step:
    return call(
        "elbv2", "modify_target_group_attributes", TargetGroupArn=OWN_ID, Attributes=to_aws(_attributes(wanted))
    )


def _health_check(check: HealthCheck) -> Json:
    return {
        "HealthCheckProtocol": check.protocol,
        "HealthCheckPort": str(check.port),
        # These codes are the default, but a group that had a TCP check may have none to fall back on.
        **({"HealthCheckPath": check.path, "Matcher": {"HttpCode": HEALTHY_CODES}} if check.path else {}),
        "HealthCheckIntervalSeconds": check.interval,
        "HealthCheckTimeoutSeconds": check.timeout,
        "HealthyThresholdCount": check.healthy_threshold,
        "UnhealthyThresholdCount": check.unhealthy_threshold,
    }


def _shown(check: HealthCheck, codes: str = HEALTHY_CODES) -> Json:
    return {**check._asdict(), **({"codes": codes} if check.path else {})}


def reconcile(site: Site, wanted: BalancerSpec, balancer: Balancer | None, needs: Sequence[Change]) -> dict[int, Value]:
    """Return each group's ARN, by the port on the instances."""
    groups: dict[int, Value] = {}
    owner = balancer.name if balancer else wanted.name
    for listener in wanted.listeners:
        if listener.target_port in groups:
            continue
        name = names.target_group(site.spec.name, owner, listener.target_port)
        fitting = [
            group
            for group in site.ours(site.cloud.target_groups)
            if group.port == listener.target_port
            and (group.name == name or (balancer and balancer.id in group.balancer_ids))
        ]
        # The one in service has the instances.
        if found := min(fitting, key=lambda group: not group.balancer_ids, default=None):
            _repair(site, wanted, listener, found)
            groups[listener.target_port] = found.id
        else:
            groups[listener.target_port] = _create(site, wanted, listener, name, needs)
    site.target_groups.update(groups.values())
    return groups


def _create(site: Site, wanted: BalancerSpec, listener: ListenerSpec, name: str, needs: Sequence[Change]) -> Ref:
    if taken := next((group for group in site.cloud.target_groups if group.name == name), None):
        raise Failure(
            f"Wanted to create the target group {name}, found {taken.id} without this cluster's owner tag. Delete it."
        )

    def look(aws: Aws, sent: Json) -> Outputs | None:
        return next(({"id": g.id} for g in list_target_groups(aws, Names=[name]) if g.vpc_id == sent["VpcId"]), None)

    tags = common.wanted_tags(site, name)
    make = create(
        "elbv2",
        "create_target_group",
        lambda reply: {"id": reply["TargetGroups"][0]["TargetGroupArn"]},
        look,
        Name=name,
        Protocol="TCP",
        Port=listener.target_port,
        VpcId=site.vpc.id,
        TargetType="instance",
        Tags=to_aws(tags),
        **_health_check(listener.health_check),
    )
    after = {
        "port": listener.target_port,
        "health_check": _shown(listener.health_check),
        "attributes": _attributes(wanted),
        "tags": tags,
    }
    return Ref(site.plan.create(KIND, name, after, [make, _set_attributes(wanted)], needs=needs))


def _repair(site: Site, wanted: BalancerSpec, listener: ListenerSpec, found: TargetGroup) -> None:
    check, attributes = listener.health_check, _attributes(wanted)
    modify = call("elbv2", "modify_target_group", TargetGroupArn=found.id, **_health_check(check))
    edits = [
        *edit("health_check", _shown(found.health_check, found.healthy_codes), _shown(check), modify),
        *edit(
            "attributes", {key: found.attributes.get(key) for key in attributes}, attributes, _set_attributes(wanted)
        ),
        *common.tag_edits(site, "elbv2", found, found.name),
    ]
    site.plan.update(KIND, found.name, found, edits, needs=list(site.admissions))


def delete(site: Site, found: TargetGroup, **more: Any) -> Change:
    steps = [call("elbv2", "delete_target_group", TargetGroupArn=found.id)]
    return site.plan.delete(KIND, found.name, found, {"port": found.port}, steps, **more)
