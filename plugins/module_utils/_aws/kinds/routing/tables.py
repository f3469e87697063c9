"""Route tables: one for the public subnets of each zone, and one for its private subnets."""

from __future__ import annotations

from collections import defaultdict

from ...._engine.plan import Change, Edit, Ref, Value
from ... import names
from ...observe.network import RouteTable
from ...steps import create_with_token, ec2
from ...tags import on_create
from ..site import ANYWHERE_V4, PlannedSubnet, Site, count
from . import endpoints, routes


def plan(site: Site) -> None:
    table_ids: list[Value] = []
    # Other modules plan the routes too, to learn which gateways are still in use.
    if site.spec.parts:
        members: dict[tuple[str, str | None], list[PlannedSubnet]] = defaultdict(list)
        tables = {table.id: table for table in site.ours(site.cloud.route_tables)}
        for subnet in site.subnets:
            if subnet.managed:
                members[_slot(subnet), _table_for(site, subnet)].append(subnet)
        for (_key, id_), subnets in members.items():
            table_ids.append(_reconcile(site, tables[id_] if id_ else None, subnets))
        for table in tables.values():
            if table.id not in table_ids and not table.main:
                _delete(site, table, [subnet.id for subnet in site.subnets if subnet.managed])
    if site.writes:
        endpoints.plan(site, table_ids)
    _report(site)


def _slot(subnet: PlannedSubnet) -> str:
    return f"{names.tier(subnet.public)}/{subnet.zone}"


def _name(site: Site, subnet: PlannedSubnet) -> str:
    return f"{site.spec.name}-rt-{names.tier(subnet.public)}-{subnet.zone}"


def _slot_of(site: Site, table: RouteTable) -> str | None:
    """Cluster API's tables have no slot tag, and are known by their names or else their subnets."""
    named = (_slot(subnet) for subnet in site.subnets if table.tags.get("Name") == _name(site, subnet))
    linked = (_slot(subnet) for subnet in site.subnets if subnet.managed and subnet.id in table.associations)
    return table.tags.get(site.spec.tags.key("slot")) or next(named, None) or next(linked, None)


def _table_for(site: Site, subnet: PlannedSubnet) -> str | None:
    fitting = [table for table in site.ours(site.cloud.route_tables) if _slot_of(site, table) == _slot(subnet)]
    best = min(fitting, key=lambda table: (subnet.id not in table.associations, not table.associations), default=None)
    return best.id if best else None


def _reconcile(site: Site, found: RouteTable | None, subnets: list[PlannedSubnet]) -> Value:
    scheme, first = site.spec.tags, subnets[0]
    name, ledger = _name(site, first), scheme.ledger("routes")
    wanted = routes.wanted_for(site, first)
    stale = routes.stale_in(site, found, wanted) if found else []
    # The ledger names a route from before it is made until after it is gone.
    recorded = [*routes.extras(site, first.public), *(d for d in stale if found and ledger.holds(found.tags, d))]
    tags = scheme.wanted(name, "common", {scheme.kubernetes: "owned", **ledger.record(recorded)})
    table_id: Value
    tagging: list[Change] = []
    if found:
        table_id = found.id
        edits = scheme.edits(found.id, found.tags, tags, ledger.keys_in(found.tags))
        tagging = site.plan.update("route_table", name, found, edits)
    else:
        tags[scheme.key("slot")] = _slot(first)
        step = create_with_token(
            "create_route_table", "RouteTable", VpcId=site.vpc.id, TagSpecifications=on_create("route-table", tags)
        )
        table_id = Ref(site.plan.create("route_table", name, {"vpc_id": site.vpc.id, "tags": tags}, [step]))
    added = routes.add(site, name, table_id, found, wanted, tagging if recorded else [])
    if found:
        routes.drop(site, name, found, stale, recorded, [*tagging, *added])
    for subnet in subnets:
        if not found or subnet.id not in found.associations:
            _associate(site, subnet, name, table_id, added)
    if site.writes and not first.public and ANYWHERE_V4 not in wanted and not site.spec.nat:
        site.plan.warnings.append(
            "Private subnets get no default route, as the cluster has no NAT gateway. Run nat_gateways first."
        )
    return table_id


def _associate(site: Site, subnet: PlannedSubnet, name: str, table_id: Value, added: list[Change]) -> None:
    """It is the subnet that changes, so the table that it leaves may be anyone's."""
    old = next((table for table in site.cloud.route_tables if subnet.id in table.associations), None)
    if old and subnet.found:
        link = old.associations[subnet.found.id]
        step = ec2("replace_route_table_association", AssociationId=link, RouteTableId=table_id)
        edits = [Edit("route_table_id", old.id, table_id, [step])]
        site.plan.update("route_table_association", subnet.name, subnet.found, edits, needs=added, frees=[old.id])
    else:
        step = ec2("associate_route_table", RouteTableId=table_id, SubnetId=subnet.id)
        after = {"route_table": name, "route_table_id": table_id}
        site.plan.create("route_table_association", subnet.name, after, [step], target=subnet.found, parent=subnet.id)


def _delete(site: Site, table: RouteTable, moving: list[Value]) -> None:
    links = [link for subnet_id, link in sorted(table.associations.items()) if subnet_id not in moving]
    steps = [ec2("disassociate_route_table", AssociationId=link) for link in links]
    steps.append(ec2("delete_route_table", RouteTableId=table.id))
    targets = {destination: route.target for destination, route in table.routes.items() if route.target != "local"}
    gateways = [target for target in targets.values() if target.startswith("nat-")]
    site.plan.delete("route_table", table.label, table, {"routes": targets}, steps, frees=[table.vpc_id, *gateways])


def remove(site: Site) -> None:
    endpoints.remove(site)
    for table in site.cloud.route_tables:
        # A main table cannot be deleted. It goes with its VPC.
        if table.managed and not table.main:
            _delete(site, table, [])


def _report(site: Site) -> None:
    used = [site.cloud.table_of(subnet.found) for subnet in site.subnets if subnet.found]
    tables = sorted({table.id: table for table in used if table}.values(), key=lambda table: (table.label, table.id))
    site.plan.facts["route_tables"] = [
        {
            "id": table.id,
            "name": table.label,
            "managed": table.managed,
            "routes": [{"destination": d, "target": route.target} for d, route in sorted(table.routes.items())],
        }
        for table in tables
    ]
    dead = [
        f"{d} in {t.id} ({r.target})"
        for t in tables
        if t.managed
        for d, r in t.routes.items()
        if r.blackhole and _counts(site, t, d)
    ]
    if dead:
        site.report(False, "Blackhole", f"These routes lead nowhere: {', '.join(dead)}.")
    elif not any(subnet.managed for subnet in site.subnets):
        site.report(True, "NotApplicable", "The cluster has no managed subnets to route.")
    elif not site.writes and not all(
        table.managed for table, s in zip(used, site.subnets, strict=False) if table and s.managed
    ):
        site.report(False, "Incomplete", "A managed subnet lacks its route table.")
    else:
        site.report(True, "Available", f"{count(len(tables), 'route table')}.")


def _counts(site: Site, table: RouteTable, destination: str) -> bool:
    """A dead route of Kubernetes' own, to a node that has gone, is its business."""
    return destination == ANYWHERE_V4 or site.spec.tags.ledger("routes").holds(table.tags, destination)
