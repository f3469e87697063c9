"""Finds what would stop a deletion, so that the run can name it and delete nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._engine.errors import Failure
from .._engine.plan import Change
from .observe.occupants import Occupants
from .observe.snapshot import Snapshot

# Changes of these kinds delete their target itself, not a route, rule or listener of it.
_WHOLE = {
    "vpc", "internet_gateway", "egress_only_gateway", "subnet", "elastic_ip", "nat_gateway", "route_table",
    "vpc_endpoint", "security_group", "load_balancer", "target_group", "network_interface",
}  # fmt: skip


def doomed_by(changes: Collection[Change]) -> set[str]:
    return {c.target.id for c in changes if c.action == "delete" and c.kind in _WHOLE and c.target}


def check(
    cloud: Snapshot, occupants: Occupants | None, selected: Collection[Change], planned: Collection[Change]
) -> None:
    """What other modules' changes will clear is no blocker here: the engine reports those as prerequisites."""
    doomed, going = doomed_by(selected), doomed_by(planned)
    released = {(c.target.id, freed) for c in planned if c.target for freed in c.frees}
    blockers: dict[str, set[str]] = {}
    for holder_id, label, held in _holders(cloud, occupants):
        if holder_id not in going and (
            stuck := {id_ for id_ in held if id_ in doomed and (holder_id, id_) not in released}
        ):
            blockers.setdefault(label, set()).update(stuck)
    for balancer in cloud.balancers or ():
        if balancer.id in doomed and balancer.attributes.get("deletion_protection.enabled") == "true":
            blockers["deletion protection"] = {balancer.name}
    if blockers:
        named = "; ".join(f"{label} holds {', '.join(sorted(ids))}" for label, ids in sorted(blockers.items()))
        raise Failure(
            f"Nothing was changed, because what is to be deleted is still in use: {named}. Remove those first."
        )


def _holders(cloud: Snapshot, occupants: Occupants | None) -> Iterator[tuple[str, str, Collection[str]]]:
    """Everything that keeps something else alive, as its id, its label and the ids that it holds."""
    for subnet in cloud.subnets:
        tables = [table.id for table in cloud.route_tables if subnet.id in table.associations and not subnet.managed]
        yield subnet.id, f"subnet {subnet.id}", [subnet.vpc_id, *tables]
    for table in cloud.route_tables:
        gateways = [route.target for route in table.routes.values() if route.target.startswith("nat-")]
        # A route does not stop AWS deleting its gateway, but someone's traffic depends on it.
        in_service = any(s.id in table.associations and not s.managed for s in cloud.subnets) and not table.managed
        yield (
            table.id,
            f"route table {table.id}",
            [*([] if table.main else [table.vpc_id]), *(gateways if in_service else [])],
        )
    for gateway in [*cloud.internet_gateways, *cloud.egress_gateways]:
        yield gateway.id, f"gateway {gateway.id}", [gateway.vpc_id]
    for nat in cloud.nat_gateways:
        if nat.live:
            yield nat.id, f"NAT gateway {nat.id}", [nat.vpc_id, str(nat.subnet_id), *nat.allocation_ids]
    for endpoint in cloud.endpoints:
        if endpoint.live:
            yield endpoint.id, f"endpoint {endpoint.id}", [endpoint.vpc_id]
    for group in cloud.groups:
        sources = [rule.source for rule in [*group.ingress, *group.egress]]
        yield (
            group.id,
            f"security group {group.id} ({group.name})",
            [*sources, *([] if group.name == "default" else [group.vpc_id])],
        )
    for balancer in cloud.balancers or ():
        groups = [
            group.id for group in cloud.target_groups if balancer.id in group.balancer_ids and not balancer.managed
        ]
        yield (
            balancer.id,
            f"load balancer {balancer.name}",
            [balancer.vpc_id, *balancer.subnet_ids, *balancer.group_ids, *groups],
        )
    if occupants:
        yield from _occupants(cloud, occupants)


def _occupants(cloud: Snapshot, occupants: Occupants) -> Iterator[tuple[str, str, Collection[str]]]:
    for instance_id, held in occupants.instances.items():
        yield instance_id, f"instance {instance_id}", held
    for label, vpc_id in occupants.attachments:
        yield label, label, [vpc_id]
    # Interfaces of gateways and load balancers are judged by their owners, and outlive them only briefly.
    fleeting = {id_ for gateway in cloud.nat_gateways for id_ in gateway.interface_ids}
    for interface in occupants.interfaces:
        of_balancer = (
            interface.description.startswith("ELB ") and not interface.detached and cloud.balancers is not None
        )
        if of_balancer or interface.instance_id in occupants.leaving:
            fleeting.add(interface.id)
        if interface.id not in fleeting:
            label = f"interface {interface.id} ({interface.description or 'no description'})"
            yield (
                interface.id,
                f"instance {interface.instance_id}" if interface.instance_id else label,
                [interface.subnet_id, *interface.group_ids],
            )
    for address in cloud.addresses:
        if address.interface_id and address.interface_id not in fleeting:
            yield address.interface_id, f"interface {address.interface_id}", [address.id]
