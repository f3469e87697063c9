"""Decides which subnets the cluster has: the listed ones, the default layout, or those that the cloud shows."""

from __future__ import annotations

from ipaddress import IPv4Network

from ...._engine.errors import Failure, Pending
from ... import names
from ...observe.network import Subnet
from ...spec.network import LayoutSpec, SubnetSpec
from ...tags import Tags
from ..site import PlannedSubnet, Site, immutable
from . import layout

Chosen = list[tuple[PlannedSubnet, Tags]]
_REPLACE = "Add a subnet with another CIDR, and drop this one."


def choose(site: Site) -> Chosen:
    """Each subnet, with the user's tags for it."""
    spec = site.spec
    if not site.vpc.id:
        return []
    if spec.layout:
        listed = [_listed(site, subnet) for subnet in spec.layout.subnets]
        ids = [subnet.id for subnet, _tags in listed if subnet.id]
        if len(set(ids)) < len(ids):
            raise Failure(f"subnets: {max(ids, key=ids.count)!r} is listed twice, by id and by CIDR. Keep one.")
        return listed or _default(site, spec.layout)
    found = [
        s
        for s in site.here(site.cloud.subnets)
        if s.managed or spec.tags.kubernetes in s.tags or s.id in spec.subnet_ids
    ]
    # Security groups alone can do without subnets.
    if found or not spec.parts or (site.vpc.found and spec.parts == {"security_groups"}):
        return [(_existing(site, subnet), {}) for subnet in sorted(found, key=_by_place)]
    try:
        return _default(site, LayoutSpec())
    except Failure:
        raise Pending(
            f"Cluster {spec.name} has no subnets yet. Run the subnets module first, or give their ids."
        ) from None


def _by_place(subnet: Subnet) -> tuple[str, IPv4Network]:
    return subnet.zone, IPv4Network(subnet.cidr or "0.0.0.0/0")


def _name(site: Site, zone: str, public: bool) -> str:
    return f"{site.spec.name}-subnet-{names.tier(public)}-{zone}"


def _existing(site: Site, found: Subnet) -> PlannedSubnet:
    table, scheme = site.cloud.table_of(found), site.spec.tags
    # A managed subnet's routes may be unfinished or drifted, so its role decides.
    role = found.tags.get(scheme.key("role")) if found.managed else None
    public = role == "public" if role in ("public", "private") else bool(table and table.public)
    pods = found.tags.get(scheme.key("association")) == "secondary"
    name = _name(site, found.zone, public) if found.managed and site.writes else found.label
    return PlannedSubnet(name, found.zone, found.cidr, public, pods, found, found.id)


def _listed(site: Site, wanted: SubnetSpec) -> tuple[PlannedSubnet, Tags]:
    here = site.here(site.cloud.subnets)
    found = next((s for s in here if (s.id == wanted.id if wanted.id else s.managed and s.cidr == wanted.cidr)), None)
    if found:
        subnet, label = _existing(site, found), f"subnet {found.id}"
        immutable(label, "CIDR", found.cidr, wanted.cidr, _REPLACE)
        immutable(label, "zone", found.zone, wanted.zone, _REPLACE)
        asked = None if wanted.public is None else names.tier(wanted.public)
        if found.managed:
            immutable(label, "visibility", names.tier(subnet.public), asked, _REPLACE)
        elif asked not in (None, names.tier(subnet.public)):
            site.plan.warnings.append(
                f"The borrowed {label} is listed as {asked}, but its routes make it {names.tier(subnet.public)}."
            )
        if wanted.tags and not found.managed:
            site.plan.warnings.append(f"The borrowed {label} does not get the tags listed for it.")
    else:
        zone, cidr, public = str(wanted.zone), str(wanted.cidr), bool(wanted.public)
        _check_new(site, zone, cidr, public)
        subnet = PlannedSubnet(_name(site, zone, public), zone, cidr, public, False, None)
    subnet.pods = bool(wanted.pods)
    if subnet.managed:
        subnet.name = wanted.tags.get("Name") or wanted.name or subnet.name
    return subnet, wanted.tags


def _check_new(site: Site, zone: str, cidr: str, public: bool) -> None:
    if zone not in site.cloud.zones:
        raise Failure(
            f"subnets: the zone {zone!r} is not one of this account's ({', '.join(sorted(site.cloud.zones))})."
        )
    if public and site.zone(zone).type == "wavelength-zone":
        raise Failure(f"subnets: a public subnet in the Wavelength Zone {zone!r} is not supported. Borrow one by id.")
    network = IPv4Network(cidr)
    if not any(network.subnet_of(IPv4Network(block)) for block in site.vpc.cidrs):
        raise Failure(
            f"subnets: {cidr!r} is outside the VPC ({', '.join(site.vpc.cidrs)}). Move it, or add to "
            "vpc.secondary_cidrs."
        )
    for other in site.here(site.cloud.subnets):
        if other.cidr and network.overlaps(IPv4Network(other.cidr)):
            remedy = (
                "A subnet's CIDR cannot change in place: choose a free range."
                if other.managed
                else "To borrow that one, give its id."
            )
            raise Failure(f"subnets: {cidr!r} overlaps {other.id}, which has {other.cidr}. {remedy}")


def _default(site: Site, wanted: LayoutSpec) -> Chosen:
    style = site.spec.vpc.subnet_layout
    existing = [_existing(site, subnet) for subnet in sorted(site.ours(site.cloud.subnets), key=_by_place)]
    zones = layout.choose_zones(wanted, site.cloud.zones, {subnet.zone for subnet in existing}, style != "eighths")
    subnets = [subnet for subnet in existing if subnet.zone in zones]
    missing = {(zone, public) for zone in zones for public in (True, False)}
    missing -= {(subnet.zone, subnet.public) for subnet in subnets if not subnet.pods}
    taken = [subnet.cidr for subnet in site.here(site.cloud.subnets) if subnet.cidr]
    for (zone, public), cidr in layout.place(style, site.vpc.cidrs[0], zones, missing, taken).items():
        subnets.append(PlannedSubnet(_name(site, zone, public), zone, cidr, public, False, None))
    return [(subnet, {}) for subnet in sorted(subnets, key=lambda subnet: (subnet.zone, not subnet.public))]
