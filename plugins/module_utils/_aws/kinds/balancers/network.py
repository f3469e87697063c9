"""Network load balancers and their listeners."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...._engine.errors import Failure
from ...._engine.plan import OWN_ID, Change, Json, Ref, Step, Value, edit
from ...client import Aws
from ...observe.balancers import Balancer, Listener, list_balancers, read_listeners
from ...spec.balancers import BalancerSpec
from ...steps import Outputs, call, create, reading
from ...tags import to_aws
from ..groups.rules import LISTENERS
from ..site import Site
from . import common, target_groups
from .placement import Placement

CROSS_ZONE = "load_balancing.cross_zone.enabled"


def _nlb(operation: str, **params: Any) -> Step:
    return call("elbv2", operation, LoadBalancerArn=OWN_ID, **params)


def _set_cross_zone(wanted: BalancerSpec) -> Step:
    return _nlb("modify_load_balancer_attributes", Attributes=to_aws({CROSS_ZONE: str(wanted.cross_zone).lower()}))


def _address_type(dualstack: bool) -> str:
    return "dualstack" if dualstack else "ipv4"


def build(site: Site, wanted: BalancerSpec, placement: Placement, **more: Any) -> tuple[Value, list[Change]]:
    """Return the DNS name, and the changes after which it serves."""
    tags = common.wanted_tags(site, wanted.name)
    make = create(
        "elbv2",
        "create_load_balancer",
        lambda reply: {
            "id": reply["LoadBalancers"][0]["LoadBalancerArn"],
            "dns_name": reply["LoadBalancers"][0]["DNSName"],
        },
        partial(common.look, "elbv2"),
        Name=wanted.name,
        Type="network",
        Scheme=wanted.scheme,
        Subnets=placement.subnet_ids,
        SecurityGroups=placement.group_ids,
        IpAddressType=_address_type(placement.dualstack),
        Tags=to_aws(tags),
    )
    after = {
        "type": "nlb",
        "scheme": wanted.scheme,
        "subnet_ids": placement.subnet_ids,
        "security_group_ids": placement.group_ids,
        "ip_address_type": _address_type(placement.dualstack),
        "cross_zone": wanted.cross_zone,
        "tags": tags,
    }
    steps = [make, *([_set_cross_zone(wanted)] if wanted.cross_zone else [])]
    change = site.plan.create(common.KIND, wanted.name, after, steps, needs=placement.needs, **more)
    active = site.plan.wait(common.KIND, wanted.name, reading(_await_active, arn=Ref(change)))
    return Ref(change, "dns_name"), [active, *_listeners(site, wanted, None, Ref(change), [change])]


def repair(site: Site, wanted: BalancerSpec, found: Balancer, placement: Placement) -> list[Change]:
    waits = []
    if found.state == "provisioning":
        waits.append(site.plan.wait(common.KIND, found.name, reading(_await_active, arn=found.id)))
    edits = []
    if found.group_ids:
        edits += common.group_edits(found, placement, "elbv2", "set_security_groups", "LoadBalancerArn")
    else:
        site.plan.warnings.append(
            f"The load balancer {found.name} was created without security groups, and AWS cannot add any, so "
            "api_allowed_cidrs does not restrict it. Move to a new one by way of secondary_load_balancer."
        )
    moves = common.subnet_edits(site, found, placement, lambda _before, after: _nlb("set_subnets", Subnets=after))
    address_type = _address_type(placement.dualstack)
    stack = edit(
        "ip_address_type",
        _address_type(found.dualstack),
        address_type,
        _nlb("set_ip_address_type", IpAddressType=address_type),
    )
    # Every subnet of a dual-stack load balancer needs an IPv6 block.
    edits += moves + stack if placement.dualstack else stack + moves
    edits += edit("cross_zone", found.attributes.get(CROSS_ZONE) == "true", wanted.cross_zone, _set_cross_zone(wanted))
    edits += common.tag_edits(site, "elbv2", found, found.name)
    return [
        *waits,
        *common.update(site, found, placement, edits, waits),
        *_listeners(site, wanted, found, found.id, []),
    ]


def _await_active(aws: Aws, params: Json) -> None:
    def probe() -> Balancer | None:
        listed = list_balancers(aws, "elbv2", LoadBalancerArns=[params["arn"]])
        return next((balancer for balancer in listed if balancer.state != "provisioning"), None)

    if aws.deadline.until("it to be active", probe).state == "failed":
        raise Failure("wanted it active, found it failed. Delete it, and run again with change_endpoint allowed.")


def _listeners(
    site: Site, wanted: BalancerSpec, found: Balancer | None, arn: Value, needs: Sequence[Change]
) -> list[Change]:
    name = found.name if found else wanted.name
    groups = target_groups.reconcile(site, wanted, found, needs)
    present = {listener.port: listener for listener in found.listeners} if found else {}
    changes = []
    for listener in wanted.listeners:
        group = groups[listener.target_port]
        settings = {"Protocol": "TCP", "DefaultActions": [{"Type": "forward", "TargetGroupArn": group}]}
        label = f"{name}:{listener.port}"
        if found and (current := present.pop(listener.port, None)):
            modify = call("elbv2", "modify_listener", ListenerArn=current.arn, **settings)
            edits = edit("forwarding", _shown(current.protocol, current.target), _shown("TCP", group), modify)
            changes += site.plan.update("listener", label, found, edits, frees=current.target.split())
        else:
            tags = to_aws(common.wanted_tags(site, name))
            make = create(
                "elbv2",
                "create_listener",
                lambda _reply: {},
                _look,
                LoadBalancerArn=arn,
                Port=listener.port,
                Tags=tags,
                **settings,
            )
            changes.append(site.plan.create("listener", label, _shown("TCP", group), [make], target=found, parent=arn))
    for current in present.values():
        if found:
            _delete_listener(
                site, found, current, needs=[*changes, *site.admissions], frees=[*current.target.split(), LISTENERS]
            )
    return changes


def _shown(protocol: str, target: Value) -> Json:
    return {"protocol": protocol, "target_group": target}


def _look(aws: Aws, sent: Json) -> Outputs | None:
    return (
        {} if any(listener.port == sent["Port"] for listener in read_listeners(aws, sent["LoadBalancerArn"])) else None
    )


def _delete_listener(site: Site, found: Balancer, listener: Listener, **more: Any) -> Change:
    steps = [call("elbv2", "delete_listener", ListenerArn=listener.arn)]
    before = _shown(listener.protocol, listener.target)
    return site.plan.delete("listener", f"{found.name}:{listener.port}", found, before, steps, awaits=[], **more)


def delete(site: Site, found: Balancer, needs: Sequence[Change] = (), **more: Any) -> Change:
    frees = common.holdings(found) + [group.id for group in site.cloud.target_groups if found.id in group.balancer_ids]
    steps = [_nlb("delete_load_balancer")]
    return site.plan.delete(
        common.KIND, found.name, found, common.summary(found), steps, needs=needs, frees=frees, **more
    )
