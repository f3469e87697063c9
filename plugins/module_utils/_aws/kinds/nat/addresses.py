"""The Elastic IPs behind NAT gateways."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ...._engine.errors import Failure
from ...._engine.plan import Edit, Ref, Value
from ...observe.network import Address, NatGateway
from ...steps import create_tagged, ec2
from ...tags import on_create, retag_ec2
from ..gateways import mapped_addresses
from ..site import Site


class Lease(NamedTuple):
    allocation_id: Value
    public_ip: Value


def _tags(site: Site) -> dict[str, str]:
    return site.spec.tags.wanted(f"{site.spec.name}-eip-common", "common")


def _is_ours(site: Site, address: Address) -> bool:
    """Cluster API also gives its owner tag to a load balancer's addresses."""
    return address.managed and address.tags.get(site.spec.tags.key("role")) != "lb-apiserver"


def _is_spare(site: Site, address: Address) -> bool:
    users = [gateway for gateway in site.cloud.nat_gateways if address.id in gateway.allocation_ids]
    if any(gateway.live for gateway in users):
        return False
    # A gateway that failed or is going lets go of its address by itself.
    return not address.interface_id or any(address.interface_id in gateway.interface_ids for gateway in users)


def assign(site: Site, zones: Collection[str], supplied: tuple[str, ...]) -> dict[str, Lease]:
    """An address for the new gateway of each zone: the one that it had, another spare one, or a new one."""
    addresses = {address.id: address for address in site.cloud.addresses}
    for id_ in supplied:
        if id_ not in addresses:
            raise Failure(
                f"nat.allocation_ids: {id_!r} does not exist in {site.cloud.region}. Check the id and the account."
            )
    pool = [addresses[id_] for id_ in supplied] or [a for a in addresses.values() if _is_ours(site, a)]
    spare = [address for address in pool if _is_spare(site, address)]
    if supplied and len(spare) < len(zones):
        busy = "".join(f" {a.id} ({a.public_ip}) is in use." for a in pool if a not in spare)
        raise Failure(
            f"nat.allocation_ids: wanted {len(zones)} unused, for new gateways in {', '.join(zones)}, found "
            f"{len(spare)}."
            f"{busy} Give one address for each gateway."
        )
    chosen: dict[str, Address] = {}
    for own_only in (True, False):
        for zone in (zone for zone in zones if zone not in chosen):
            if address := next((a for a in spare if not own_only or _last_zone(site, a) == zone), None):
                chosen[zone] = address
                spare.remove(address)
    return {
        zone: Lease(chosen[zone].id, chosen[zone].public_ip) if zone in chosen else _allocate(site, zone)
        for zone in zones
    }


def _last_zone(site: Site, address: Address) -> str | None:
    hosts = {gateway.subnet_id for gateway in site.cloud.nat_gateways if address.id in gateway.allocation_ids}
    zones = (subnet.zone for subnet in site.cloud.subnets if subnet.id in hosts)
    return next(zones, None) or address.tags.get(site.spec.tags.key("slot"))


def _allocate(site: Site, zone: str) -> Lease:
    # The slot tells this address from those allocated beside it, should the reply be lost.
    tags = {**_tags(site), site.spec.tags.key("slot"): zone}
    specs = on_create("elastic-ip", tags)
    step = create_tagged("allocate_address", "Address", "AllocationId", {}, Domain="vpc", TagSpecifications=specs)
    after = {"zone": zone, "public_ip": Ref(None, "public_ip"), "tags": tags}
    # An address costs money, so none is taken until there is a VPC for it.
    needs = [site.vpc.id.change] if isinstance(site.vpc.id, Ref) else []
    change = site.plan.create("elastic_ip", f"{site.spec.name}-eip-common", after, [step], needs=needs)
    return Lease(Ref(change), Ref(change, "public_ip"))


def tend(site: Site, in_use: Collection[Value], doomed: Collection[NatGateway], supplied: tuple[str, ...]) -> None:
    """Repair the addresses that stay, and release the rest."""
    for address in (address for address in site.cloud.addresses if _is_ours(site, address)):
        if address.id in supplied:
            _hand_over(site, address)
        elif address.id in in_use:
            site.plan.update(
                "elastic_ip", address.label, address, site.spec.tags.edits(address.id, address.tags, _tags(site))
            )
        elif _is_spare(site, address) or any(address.id in gateway.allocation_ids for gateway in doomed):
            _release(site, address)


def _hand_over(site: Site, address: Address) -> None:
    """Listing one of our addresses makes it the user's, so that even a teardown by name alone leaves it."""
    ours = {key: value for key, value in address.tags.items() if key.startswith(site.spec.tags.key(""))}
    site.plan.update(
        "elastic_ip", address.label, address, [Edit("tags", ours, {}, retag_ec2(address.id, {}, list(ours)))]
    )


def _release(site: Site, address: Address) -> None:
    awaits = [address.id, *([] if _is_ours(site, address) else [mapped_addresses(vpc.id) for vpc in site.cloud.vpcs])]
    steps = [ec2("release_address", AllocationId=address.id)]
    site.plan.delete("elastic_ip", address.label, address, {"public_ip": address.public_ip}, steps, awaits=awaits)


def remove(site: Site) -> None:
    for address in (address for address in site.cloud.addresses if address.managed):
        if site.spec.nat and address.id in site.spec.nat.allocation_ids:
            _hand_over(site, address)
        else:
            _release(site, address)
