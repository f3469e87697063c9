"""Which subnets and groups a load balancer has, and how it moves between subnets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Network
from itertools import pairwise

from ...._engine.errors import Failure
from ...._engine.plan import Change, Value
from ...observe.balancers import Balancer
from ...spec.balancers import BalancerSpec
from ..site import PlannedSubnet, Site
from ..subnets.layout import SMALLEST


@dataclass(frozen=True)
class Placement:
    subnets: dict[str, Value]
    group_ids: list[Value]
    dualstack: bool
    needs: list[Change]

    @property
    def subnet_ids(self) -> list[Value]:
        return [id_ for _zone, id_ in sorted(self.subnets.items())]


def place(site: Site, wanted: BalancerSpec, found: Balancer | None) -> Placement:
    subnets = _listed(site, wanted) if wanted.subnets else _automatic(site, wanted, found)
    for id_ in wanted.additional_security_groups:
        if id_ not in (group.id for group in site.here(site.cloud.groups)):
            raise Failure(
                f"{wanted.option}.additional_security_groups: {id_!r} is not in the cluster's VPC. Give one that is."
            )
    return Placement(
        {subnet.zone: subnet.id for subnet in subnets},
        list(dict.fromkeys([site.groups["apiserver_lb"], *wanted.additional_security_groups])),
        wanted.type == "nlb" and bool(site.vpc.ipv6_cidr) and all(subnet.ipv6 for subnet in subnets),
        [*site.vpc.attaching, *(change for subnet in subnets for change in subnet.changes)],
    )


def _is_roomy(subnet: PlannedSubnet) -> bool:
    return bool(subnet.cidr) and IPv4Network(subnet.cidr).prefixlen <= SMALLEST


def _automatic(site: Site, wanted: BalancerSpec, found: Balancer | None) -> list[PlannedSubnet]:
    usable = [s for s in site.subnets if not s.pods and site.zone(s.zone).ordinary and _is_roomy(s)]
    fitting = [subnet for subnet in usable if subnet.public == (wanted.scheme == "internet-facing")]
    if wanted.scheme == "internal":
        fitting = fitting or usable
    if not fitting:
        raise Failure(
            f"{wanted.option}: an {wanted.scheme} load balancer needs a "
            f"{'public ' if wanted.scheme != 'internal' else ''}"
            f"subnet of /{SMALLEST} or larger, and the cluster has none. Add one, or change the scheme or the type."
        )
    by_zone: dict[str, PlannedSubnet] = {}
    # It stays where it is, so that reordering the list moves nothing.
    for subnet in sorted(fitting, key=lambda subnet: not (found and subnet.id in found.subnet_ids)):
        by_zone.setdefault(subnet.zone, subnet)
    return list(by_zone.values())


def _listed(site: Site, wanted: BalancerSpec) -> list[PlannedSubnet]:
    option = f"{wanted.option}.subnets"
    foreign = [
        PlannedSubnet(
            s.id, s.zone, s.cidr, bool((t := site.cloud.table_of(s)) and t.public), False, s, s.id, bool(s.ipv6_cidr)
        )
        for s in site.here(site.cloud.subnets)
        if not s.managed
    ]
    by_zone: dict[str, PlannedSubnet] = {}
    for key in wanted.subnets:
        subnet = next((s for s in [*site.subnets, *foreign] if key in (s.id, s.name, s.cidr)), None)
        if not subnet:
            raise Failure(
                f"{option}: {key!r} is not the id, name or CIDR of a subnet that the cluster keeps. Give one that is."
            )
        if by_zone.setdefault(subnet.zone, subnet) is not subnet:
            raise Failure(f"{option}: {key!r} is a second subnet in {subnet.zone}, and AWS allows one. Keep one.")
        if not _is_roomy(subnet):
            raise Failure(f"{option}: {key!r} is {subnet.cidr}, and AWS wants a /{SMALLEST} or larger. Choose another.")
        if wanted.scheme == "internet-facing" and not subnet.public:
            site.plan.warnings.append(
                f"{option}: {key} is private, so the internet cannot reach the load balancer there."
            )
    return list(by_zone.values())


def moves(site: Site, found: Balancer, placement: Placement) -> Iterator[tuple[list[Value], list[Value]]]:
    """Each set of subnets on the way, with the one before it. AWS allows one to a zone, and never none."""
    zones = {subnet.id: subnet.zone for subnet in site.cloud.subnets}
    current: dict[str, Value] = {zones.get(id_, id_): id_ for id_ in sorted(found.subnet_ids)}
    states = [current, {**placement.subnets, **current}]
    for zone, id_ in sorted(placement.subnets.items()):
        if states[-1][zone] != id_:
            others = {key: value for key, value in states[-1].items() if key != zone}
            if not others:
                raise Failure(
                    f"The load balancer {found.name} cannot leave {current[zone]} for another subnet of "
                    f"{zone}: with no "
                    "second zone it would be left with none. Add a subnet in another zone for the move."
                )
            states += [others, {**others, zone: id_}]
    states.append(placement.subnets)
    for before, after in pairwise(states):
        if before != after:
            yield list(before.values()), list(after.values())
