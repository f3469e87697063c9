"""Classic load balancers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from ...._engine.plan import OWN_ID, Change, Edit, Json, Ref, Step, Value, edit
from ...observe.balancers import Balancer, Listener
from ...spec.balancers import BalancerSpec, HealthCheck
from ...steps import call, create
from ...tags import to_aws
from ..site import Site
from . import common
from .placement import Placement

# AWS's guide allows 50 tags and its API reference 10. The owner tag goes in a call that both accept.
TAGS_ON_CREATE = 10


def _elb(operation: str, **params: Any) -> Step:
    return call("elb", operation, LoadBalancerName=OWN_ID, **params)


def _listeners(wanted: BalancerSpec) -> list[Listener]:
    return sorted(Listener(listener.port, "TCP", f"TCP:{listener.target_port}") for listener in wanted.listeners)


def _to_aws(listeners: Iterable[Listener]) -> list[Json]:
    return [
        {"Protocol": "TCP", "LoadBalancerPort": port, "InstanceProtocol": "TCP", "InstancePort": int(target[4:])}
        for port, _protocol, target, _arn in listeners
    ]


def _shown(listeners: Iterable[Listener]) -> list[str]:
    return [f"{listener.protocol}:{listener.port} to {listener.target}" for listener in listeners]


def _attributes(wanted: BalancerSpec) -> Json:
    return {"cross_zone": wanted.cross_zone, "idle_timeout": wanted.idle_timeout}


def _set_attributes(wanted: BalancerSpec) -> Step:
    attributes = {
        "CrossZoneLoadBalancing": {"Enabled": wanted.cross_zone},
        "ConnectionSettings": {"IdleTimeout": wanted.idle_timeout},
    }
    return _elb("modify_load_balancer_attributes", LoadBalancerAttributes=attributes)


def _set_health_check(check: HealthCheck) -> Step:
    settings = {
        "Target": f"{check.protocol}:{check.port}{check.path or ''}",
        "Interval": check.interval,
        "Timeout": check.timeout,
        "HealthyThreshold": check.healthy_threshold,
        "UnhealthyThreshold": check.unhealthy_threshold,
    }
    return _elb("configure_health_check", HealthCheck=settings)


def build(site: Site, wanted: BalancerSpec, placement: Placement, **more: Any) -> tuple[Value, list[Change]]:
    """Return the DNS name, and the changes after which it serves."""
    tags, check = common.wanted_tags(site, wanted.name), wanted.listeners[0].health_check
    ours_first = sorted(tags.items(), key=lambda tag: not tag[0].startswith(site.spec.tags.key("")))
    make = create(
        "elb",
        "create_load_balancer",
        lambda reply: {"id": wanted.name, "dns_name": reply["DNSName"]},
        partial(common.look, "elb"),
        LoadBalancerName=wanted.name,
        Listeners=_to_aws(_listeners(wanted)),
        Subnets=placement.subnet_ids,
        SecurityGroups=placement.group_ids,
        Tags=to_aws(dict(ours_first[:TAGS_ON_CREATE])),
        **({"Scheme": "internal"} if wanted.scheme == "internal" else {}),
    )
    steps = [make, _set_attributes(wanted), _set_health_check(check)]
    steps += common.retag("elb", OWN_ID, dict(ours_first[TAGS_ON_CREATE:]), [])
    after = {
        "type": "classic",
        "scheme": wanted.scheme,
        "subnet_ids": placement.subnet_ids,
        "security_group_ids": placement.group_ids,
        "listeners": _shown(_listeners(wanted)),
        "health_check": check._asdict(),
        "attributes": _attributes(wanted),
        "tags": tags,
    }
    change = site.plan.create(common.KIND, wanted.name, after, steps, needs=placement.needs, **more)
    return Ref(change, "dns_name"), [change]


def repair(site: Site, wanted: BalancerSpec, found: Balancer, placement: Placement) -> list[Change]:
    check = wanted.listeners[0].health_check
    edits = [
        *common.group_edits(found, placement, "elb", "apply_security_groups_to_load_balancer", "LoadBalancerName"),
        *common.subnet_edits(site, found, placement, _move),
        *_listener_edits(found, _listeners(wanted)),
        *edit(
            "health_check",
            found.health_check and found.health_check._asdict(),
            check._asdict(),
            _set_health_check(check),
        ),
        *edit("attributes", dict(found.attributes), _attributes(wanted), _set_attributes(wanted)),
        *common.tag_edits(site, "elb", found, found.name),
    ]
    return common.update(site, found, placement, edits, [])


def _move(before: list[Value], after: list[Value]) -> Step:
    if added := [id_ for id_ in after if id_ not in before]:
        return _elb("attach_load_balancer_to_subnets", Subnets=added)
    return _elb("detach_load_balancer_from_subnets", Subnets=[id_ for id_ in before if id_ not in after])


def _listener_edits(found: Balancer, wanted: list[Listener]) -> list[Edit]:
    """New ports open before old ones close. A listener on a wanted port can only be deleted and made again."""
    wrong = [listener.port for listener in found.listeners if listener not in wanted]
    steps = []
    for listener in sorted((one for one in wanted if one not in found.listeners), key=lambda one: one.port in wrong):
        if listener.port in wrong:
            wrong.remove(listener.port)
            steps.append(_elb("delete_load_balancer_listeners", LoadBalancerPorts=[listener.port]))
        steps.append(_elb("create_load_balancer_listeners", Listeners=_to_aws([listener])))
    steps += [_elb("delete_load_balancer_listeners", LoadBalancerPorts=[port]) for port in wrong]
    return edit("listeners", _shown(found.listeners), _shown(wanted), *steps)


def delete(site: Site, found: Balancer, **more: Any) -> Change:
    steps = [_elb("delete_load_balancer")]
    return site.plan.delete(
        common.KIND, found.name, found, common.summary(found), steps, frees=common.holdings(found), **more
    )
