"""Decides which zones have a NAT gateway, and which gateway serves each private subnet."""

from __future__ import annotations

from collections.abc import Collection

from ...._engine.errors import Failure
from ...observe.network import NatGateway
from ...spec.network import NatSpec
from ..site import ANYWHERE_V4, PlannedSubnet, Site

Placement = dict[str, tuple[PlannedSubnet, NatGateway | None]]


def served_zones(site: Site) -> list[str]:
    """The zones whose private subnets we route through NAT."""
    bypassed = any(route.destination == ANYWHERE_V4 for route in site.spec.routes) and not site.spec.vpc.dns64
    return [] if bypassed else sorted({subnet.zone for subnet in site.subnets if subnet.managed and not subnet.public})


def place(site: Site, wanted: NatSpec) -> Placement:
    """By zone, the public subnet for the gateway, and the gateway if it exists."""
    if wanted.mode == "none":
        if site.spec.vpc.dns64:
            raise Failure("vpc.dns64 needs a NAT gateway, but nat.mode is none. Change one of them.")
        return {}
    hosts = _hosts(site, wanted)
    served = served_zones(site)
    if served and not hosts:
        raise Failure("NAT gateways need a public subnet, and the cluster has none. Add one, or set nat.mode to none.")
    if not served and not wanted.subnets:
        return {}
    options = {zone: _best(site, subnets, wanted) for zone, subnets in sorted(hosts.items())}
    if wanted.mode == "single":
        zone = min(options, key=lambda zone: options[zone][1] is None)
        return {zone: options[zone]}
    if wanted.subnets:
        return options
    for zone in served:
        if site.zone(zone).ordinary and zone not in options:
            raise Failure(
                f"nat.mode is per_zone, but {zone} has a private subnet and no public one for its gateway. "
                "Add one, or set nat.mode to single."
            )
    return {zone: options[zone] for zone in sorted({nearest(site, zone, options) for zone in served})}


def nearest(site: Site, zone: str, zones: Collection[str]) -> str:
    """A Local Zone has no gateway of its own, and goes through its parent's."""
    parent = site.zone(zone).parent
    return zone if zone in zones else parent if parent and parent in zones else min(zones)


def _hosts(site: Site, wanted: NatSpec) -> dict[str, list[PlannedSubnet]]:
    public = [subnet for subnet in site.subnets if subnet.public and site.zone(subnet.zone).ordinary]
    for id_ in wanted.subnets:
        if id_ not in (subnet.id for subnet in public):
            raise Failure(f"nat.subnets: {id_!r} is not one of the cluster's public subnets. Choose one that is.")
    hosts: dict[str, list[PlannedSubnet]] = {}
    for subnet in public:
        if not wanted.subnets or subnet.id in wanted.subnets:
            hosts.setdefault(subnet.zone, []).append(subnet)
    return hosts


def _best(site: Site, subnets: list[PlannedSubnet], wanted: NatSpec) -> tuple[PlannedSubnet, NatGateway | None]:
    routed = {route.target for table in site.ours(site.cloud.route_tables) for route in table.routes.values()}
    usable = [
        (subnet, gateway)
        for subnet in subnets
        for gateway in site.cloud.nat_gateways
        if gateway.live and gateway.public and gateway.subnet_id == subnet.id
        if not wanted.allocation_ids or set(gateway.allocation_ids) & set(wanted.allocation_ids)
    ]
    return (
        min(usable, key=lambda pair: (not pair[1].managed, pair[1].id not in routed)) if usable else (subnets[0], None)
    )


def as_found(site: Site) -> Placement:
    """For a module that is not told the NAT mode: the gateways that stand in the cluster's public subnets."""
    options = {zone: _best(site, subnets, NatSpec()) for zone, subnets in _hosts(site, NatSpec()).items()}
    served = served_zones(site)
    return {zone: option for zone, option in options.items() if option[1] and (served or option[1].managed)}
