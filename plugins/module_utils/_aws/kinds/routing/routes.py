"""The routes of one managed table. Routes that we did not put there stay."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ipaddress import ip_network
from typing import NamedTuple

from ...._engine.errors import Failure
from ...._engine.plan import Change, Json, Risk, Value
from ...observe.network import ROUTE_TARGETS, RouteTable
from ...steps import ec2
from ..site import ANYWHERE_V4, ANYWHERE_V6, PlannedSubnet, Site

NAT64 = "64:ff9b::/96"


class Hop(NamedTuple):
    parameter: str
    target: Value
    needs: Sequence[Change] = ()


def extras(site: Site, public: bool) -> dict[str, Hop]:
    """The user's routes, which a ledger on the table tells from other people's."""
    routes = [route for route in site.spec.routes if route.public == public]
    for destination in (route.destination for route in routes if not route.destination.startswith("pl-")):
        network = ip_network(destination)
        for block in map(ip_network, site.vpc.cidrs):
            if network.overlaps(block) and network.prefixlen >= block.prefixlen:
                raise Failure(f"routes: {destination!r} is inside the VPC's own {block}. Choose a range outside it.")
    return {route.destination: Hop(ROUTE_TARGETS[route.target.partition("-")[0]], route.target) for route in routes}


def wanted_for(site: Site, subnet: PlannedSubnet) -> dict[str, Hop]:
    vpc, routes = site.vpc, {}
    if subnet.public and vpc.internet_gateway:
        routes[ANYWHERE_V4] = Hop("GatewayId", vpc.internet_gateway, vpc.attaching)
        if subnet.ipv6:
            routes[ANYWHERE_V6] = routes[ANYWHERE_V4]
    elif not subnet.public:
        if gateway := site.gateways.get(subnet.zone):
            # The API's group admits a gateway's address before any traffic leaves from it.
            routes[ANYWHERE_V4] = Hop("NatGatewayId", gateway.id, [*gateway.ready, *site.admissions])
            if subnet.ipv6 and site.spec.vpc.dns64:
                routes[NAT64] = routes[ANYWHERE_V4]
        if subnet.ipv6 and vpc.egress_gateway:
            routes[ANYWHERE_V6] = Hop("EgressOnlyInternetGatewayId", vpc.egress_gateway)
    routes |= extras(site, subnet.public)
    if subnet.ipv6 and ANYWHERE_V6 not in routes:
        site.plan.warnings.append(
            f"Private subnets have no IPv6 route out: the borrowed VPC {vpc.id} has no egress-only gateway."
        )
    return routes


def stale_in(site: Site, table: RouteTable, wanted: Mapping[str, Hop]) -> list[str]:
    """Routes dropped from the input, routes to our gateways that are going, and a private subnet's direct way out."""
    ledger = site.spec.tags.ledger("routes")
    ours = {gateway.id for gateway in site.ours(site.cloud.nat_gateways)}
    stale = []
    for destination, route in table.routes.items():
        standard = destination in (ANYWHERE_V4, NAT64)
        dead = route.blackhole and route.target.startswith("nat-")
        unwanted = standard and (dead or route.target in ours or route.target.startswith("igw-"))
        if destination not in wanted and (unwanted or ledger.holds(table.tags, destination)):
            stale.append(destination)
    return sorted(stale)


def _destination(destination: str) -> Json:
    if destination.startswith("pl-"):
        return {"DestinationPrefixListId": destination}
    return {"DestinationIpv6CidrBlock" if ":" in destination else "DestinationCidrBlock": destination}


def _risk(site: Site, table: RouteTable, destination: str) -> Risk | None:
    """Our own gateways are guarded where they are deleted. This guards a borrowed one that the user had routed to."""
    target = table.routes[destination].target
    for gateway in site.cloud.nat_gateways:
        leaving = gateway.id == target and gateway.live and not set(gateway.public_ips) <= set(site.egress_ips)
        if leaving and not gateway.managed and site.spec.tags.ledger("routes").holds(table.tags, destination):
            ips = ", ".join(gateway.public_ips)
            return Risk(
                "lose_egress_ip", f"Traffic would no longer leave from {ips} ({target}), which others may allow-list."
            )
    return None


def add(
    site: Site, name: str, table_id: Value, found: RouteTable | None, wanted: Mapping[str, Hop], needs: Sequence[Change]
) -> list[Change]:
    changes = []
    for destination, hop in wanted.items():
        current = found.routes.get(destination) if found else None
        if current and current.target == hop.target:
            continue
        step = ec2(
            "replace_route" if current else "create_route",
            RouteTableId=table_id,
            **_destination(destination),
            **{hop.parameter: hop.target},
        )
        change = Change(
            "update" if current else "create",
            "route",
            f"{name} {destination}",
            [step],
            target=found,
            parent=table_id,
            before={"target": current.target} if current else None,
            after={"target": hop.target},
            needs=[*hop.needs, *needs],
            frees=[current.target] if current else [],
            risk=_risk(site, found, destination) if found and current else None,
        )
        changes.append(site.plan.add(change))
    return changes


def drop(
    site: Site, name: str, table: RouteTable, stale: list[str], recorded: list[str], needs: Sequence[Change]
) -> None:
    """One at a time, each taking its entry out of the ledger once the route has gone."""
    ledger = site.spec.tags.ledger("routes")
    for destination in stale:
        remaining = [entry for entry in recorded if entry != destination]
        steps = [ec2("delete_route", RouteTableId=table.id, **_destination(destination))]
        steps += ledger.rewrite(table.id, recorded, remaining)
        target = table.routes[destination].target
        more = {"needs": needs, "frees": [target], "awaits": [], "risk": _risk(site, table, destination)}
        needs = [site.plan.delete("route", f"{name} {destination}", table, {"target": target}, steps, **more)]
        recorded = remaining
