"""NAT gateways, and the addresses that the cluster's traffic leaves from."""

from __future__ import annotations

from collections.abc import Iterable

from ...._engine.plan import Ref, Risk, Value
from ...observe.network import NatGateway
from ...spec.network import NatSpec
from ...steps import create_with_token, ec2
from ...tags import on_create
from ..gateways import mapped_addresses
from ..site import ANYWHERE_V4, PlannedGateway, PlannedSubnet, Site, count
from . import addresses, placement, waits


def plan(site: Site) -> None:
    wanted = site.spec.nat
    if wanted is None and any(not subnet.found for subnet in site.subnets):
        wanted = NatSpec()  # A preview of a network that is not there yet.
    places = placement.place(site, wanted) if wanted else placement.as_found(site)
    supplied = wanted.allocation_ids if wanted else ()
    leases = addresses.assign(site, [zone for zone, (_subnet, found) in places.items() if not found], supplied)
    kept = [found for _subnet, found in places.values() if found]
    by_zone = {
        zone: _keep(site, found) if found else _create(site, subnet, leases[zone])
        for zone, (subnet, found) in places.items()
    }
    if by_zone:
        site.gateways = {zone: by_zone[placement.nearest(site, zone, by_zone)] for zone in placement.served_zones(site)}
    ours = site.ours(site.cloud.nat_gateways)
    unchosen = [gateway for gateway in ours if gateway.live and gateway not in kept]
    named = {route.target for route in site.spec.routes}
    doomed = [gateway for gateway in unchosen if wanted and gateway.id not in named]
    for gateway in [*unchosen, *_routed(site, final=True)]:
        if gateway not in doomed and gateway not in kept:
            kept.append(gateway)
            _keep(site, gateway)
    if not wanted:  # A gateway that is missing will come back with its address, which must stay admitted.
        site.egress_ips += [address.public_ip for address in site.cloud.addresses if address.managed]
    for gateway in ours:
        if gateway.state == "deleting" or (site.writes and gateway in doomed):
            _delete(site, gateway)
    if site.writes:
        in_use: set[Value] = {id_ for gateway in kept for id_ in gateway.allocation_ids}
        addresses.tend(site, in_use | {lease.allocation_id for lease in leases.values()}, doomed, supplied)
    _report(site, kept, places)


def _name(site: Site) -> str:
    return f"{site.spec.name}-nat"


def _zone(site: Site, gateway: NatGateway) -> str | None:
    return next((subnet.zone for subnet in site.cloud.subnets if subnet.id == gateway.subnet_id), None)


def _create(site: Site, subnet: PlannedSubnet, lease: addresses.Lease) -> PlannedGateway:
    tags = site.spec.tags.wanted(_name(site), "common")
    step = create_with_token(
        "create_nat_gateway",
        "NatGateway",
        SubnetId=subnet.id,
        AllocationId=lease.allocation_id,
        TagSpecifications=on_create("natgateway", tags),
    )
    after = {"zone": subnet.zone, "subnet_id": subnet.id, "public_ip": lease.public_ip, "tags": tags}
    awaits = [lease.allocation_id] if isinstance(lease.allocation_id, str) else []
    change = site.plan.create("nat_gateway", _name(site), after, [step], needs=site.vpc.attaching, awaits=awaits)
    site.egress_ips.append(lease.public_ip)
    ready = site.plan.wait("nat_gateway", _name(site), waits.available(site.vpc.id, Ref(change)))
    return PlannedGateway(Ref(change), [ready])


def _keep(site: Site, found: NatGateway) -> PlannedGateway:
    if found.managed and site.writes:
        edits = site.spec.tags.edits(found.id, found.tags, site.spec.tags.wanted(_name(site), "common"))
        site.plan.update("nat_gateway", _name(site), found, edits)
    ready = []
    if found.state == "pending":
        ready.append(site.plan.wait("nat_gateway", found.label, waits.available(found.vpc_id, found.id)))
    ips = _ips(site, found)
    site.egress_ips += ips or [Ref(wait, "public_ip") for wait in ready if found.public]
    return PlannedGateway(found.id, ready)


def _ips(site: Site, gateway: NatGateway) -> list[str]:
    """A pending gateway may not show its address yet, but the Elastic IP does."""
    return [*gateway.public_ips] or [a.public_ip for a in site.cloud.addresses if a.id in gateway.allocation_ids]


def _routed(site: Site, final: bool) -> list[NatGateway]:
    """The gateways that the cluster's subnets are routed to: now, or once our own routes are as wanted."""
    targets = {route.target for route in site.spec.routes} if final else set()
    ledger = site.spec.tags.ledger("routes")
    for subnet in site.subnets:
        if not subnet.found or not (table := site.cloud.table_of(subnet.found)):
            continue
        if not final or not subnet.managed or not site.spec.nat:
            targets |= {route.target for route in table.routes.values()}
        elif table.managed:
            set_by_us = {route.destination for route in site.spec.routes if route.public == subnet.public}
            set_by_us |= {ANYWHERE_V4} if subnet.public or subnet.zone in site.gateways else set()
            others = {d: r for d, r in table.routes.items() if d not in set_by_us and not ledger.holds(table.tags, d)}
            targets |= {route.target for route in others.values()}
    return [gateway for gateway in site.cloud.nat_gateways if gateway.live and gateway.id in targets]


def _hidden(site: Site) -> list[str]:
    """AWS shows a participant in a shared VPC the owner's routes, but not the owner's gateways."""
    tables = [site.cloud.table_of(subnet.found) for subnet in site.subnets if subnet.found and not subnet.managed]
    targets = {route.target for table in tables if table for route in table.routes.values() if not route.blackhole}
    return sorted({id_ for id_ in targets if id_.startswith("nat-")} - {g.id for g in site.cloud.nat_gateways})


def _delete(site: Site, gateway: NatGateway) -> None:
    needs = []
    if gateway.live:
        ips, zone = _ips(site, gateway), _zone(site, gateway)
        harm = f"Traffic would no longer leave from {', '.join(ips)} ({zone}), which others may allow-list."
        change = site.plan.delete(
            "nat_gateway",
            gateway.label,
            gateway,
            {"zone": zone, "public_ips": ips},
            [ec2("delete_nat_gateway", NatGatewayId=gateway.id)],
            risk=Risk("lose_egress_ip", harm),
            # A teardown need not wait for the routes to go first.
            awaits=[] if site.spec.absent else [gateway.id],
        )
        needs.append(change)
    frees = [str(gateway.subnet_id), gateway.vpc_id, mapped_addresses(gateway.vpc_id), *gateway.allocation_ids]
    site.plan.wait("nat_gateway", gateway.label, waits.gone(gateway.vpc_id, gateway.id), needs=needs, frees=frees)


def remove(site: Site) -> None:
    for gateway in site.cloud.nat_gateways:
        if gateway.managed and (gateway.live or gateway.state == "deleting"):
            _delete(site, gateway)
    addresses.remove(site)


def _report(site: Site, kept: Iterable[NatGateway], places: placement.Placement) -> None:
    ours = site.ours(site.cloud.nat_gateways)
    live = {g.id: g for g in [*kept, *_routed(site, final=False), *ours] if g.live}
    working = {_zone(site, gateway) for gateway in live.values()}
    lacking = places.keys() - working if site.spec.nat else {subnet.zone for subnet in site.subnets} - working
    failed = [gateway for gateway in ours if gateway.state == "failed" and _zone(site, gateway) in lacking]
    listed = sorted([*live.values(), *failed], key=lambda gateway: (_zone(site, gateway) or "", gateway.id))
    site.plan.facts["nat_gateways"] = [
        {
            "id": gateway.id,
            "subnet_id": gateway.subnet_id,
            "zone": _zone(site, gateway),
            "state": gateway.state,
            "public_ips": sorted(gateway.public_ips) if gateway.live else [],
            "managed": gateway.managed,
        }
        for gateway in listed
    ]
    site.plan.facts["nat_gateway_ips"] = sorted({ip for gateway in live.values() for ip in gateway.public_ips})
    pending = [gateway.id for gateway in listed if gateway.state == "pending"]
    if failed:
        message = " ".join(f"NAT gateway {gateway.id} failed ({gateway.failure})." for gateway in failed)
        site.report(False, "Failed", message)
        site.plan.warnings += [message] if site.writes else []
    elif pending:
        site.report(False, "Pending", f"Pending: {', '.join(pending)}. A later run reports the addresses.")
    elif hidden := _hidden(site):
        message = (
            f"The cluster's traffic leaves through {', '.join(hidden)}, which this account cannot see, as in a shared "
            "VPC. nat_gateway_ips and the rules that use it lack those addresses. Ask the VPC's owner for them, and "
            "list them in api_allowed_cidrs if you narrow it."
        )
        site.report(True, "Hidden", message)
        site.plan.warnings.append(message)
    elif listed or places:
        site.report(True, "Available", f"{count(len(listed), 'NAT gateway')}.")
    elif site.spec.nat and site.spec.nat.mode == "none":
        site.report(True, "NotApplicable", "The NAT mode is none.")
    else:
        site.report(True, "NotApplicable", "No subnet of the cluster is routed through a NAT gateway.")
