"""Creates, repairs and removes managed subnets, and tags borrowed ones for Kubernetes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from ipaddress import IPv4Network

from ...._engine.errors import Failure
from ...._engine.plan import OWN_ID, Edit, Exemption, Json, Ref, Step, Value, edit
from ... import names
from ...client import Aws
from ...observe.network import Subnet, blocks
from ...steps import Outputs, create, create_tagged, ec2, reading
from ...tags import INTERNAL_LB, MAX_TAGS, PUBLIC_LB, Tags, count_tags, on_create, retag_ec2
from ..site import PlannedSubnet, Site, count, known
from . import layout
from .choose import choose

_ATTRIBUTES = {
    "MapPublicIpOnLaunch": "map_public_ip",
    "AssignIpv6AddressOnCreation": "assign_ipv6",
    "EnableDns64": "dns64",
}


def plan(site: Site) -> None:
    chosen = choose(site)
    site.subnets = [subnet for subnet, _tags in chosen]
    taken = [subnet.ipv6_cidr for subnet in site.here(site.cloud.subnets) if subnet.ipv6_cidr]
    indexes = layout.free_ipv6_indexes(known(site.vpc.ipv6_cidr), taken)
    for subnet, own_tags in chosen:
        found = subnet.found
        if found and not found.managed:
            subnet.ipv6 = bool(found.ipv6_cidr)
            _tag_borrowed(site, subnet, found)
            continue
        if subnet.public and not site.vpc.internet_gateway:
            raise Failure(
                f"The public subnet {subnet.name} needs an internet gateway, and the borrowed VPC "
                f"{site.vpc.id} has none. "
                "Ask its owner to attach one, or list private subnets only."
            )
        subnet.ipv6 = bool(site.vpc.ipv6_cidr) and site.zone(subnet.zone).ordinary
        block = _next_ipv6_block(site, indexes) if subnet.ipv6 and not (found and found.ipv6_cidr) else None
        if found:
            _repair(site, subnet, found, own_tags, block)
        else:
            _create(site, subnet, own_tags, block)
    if site.writes:
        kept = {subnet.id for subnet in site.subnets}
        for found in site.ours(site.cloud.subnets):
            if found.id not in kept:
                _delete(site, found)
    _report(site)


def _next_ipv6_block(site: Site, indexes: Iterator[int]) -> Value:
    block, convert = site.vpc.ipv6_cidr, partial(layout.ipv6_block, next(indexes))
    return Ref(block.change, block.output, convert) if isinstance(block, Ref) else convert(str(block))


def _balancer_tag(site: Site, subnet: PlannedSubnet) -> dict[str, str]:
    if subnet.pods or not site.zone(subnet.zone).ordinary:
        return {}
    return {PUBLIC_LB if subnet.public else INTERNAL_LB: "1"}


def _tags(site: Site, subnet: PlannedSubnet, own: Tags) -> dict[str, str]:
    scheme = site.spec.tags
    fixed = {scheme.kubernetes: "owned", **_balancer_tag(site, subnet)}
    if subnet.pods:
        fixed[scheme.key("association")] = "secondary"
    return scheme.wanted(subnet.name, names.tier(subnet.public), fixed, own)


def _attributes(site: Site, subnet: PlannedSubnet) -> dict[str, bool]:
    wanted = {"MapPublicIpOnLaunch": subnet.public}
    if subnet.ipv6:
        wanted |= {"AssignIpv6AddressOnCreation": True, "EnableDns64": site.spec.vpc.dns64 and not subnet.public}
    return wanted


def _set(attribute: str, value: bool) -> list[Step]:
    modify = ec2("modify_subnet_attribute", SubnetId=OWN_ID, **{attribute: {"Value": value}})
    # AWS refuses this one, and DNS64 after it, until the subnet's IPv6 block is associated.
    return [reading(_await_block, SubnetId=OWN_ID), modify] if attribute == "AssignIpv6AddressOnCreation" else [modify]


def _create(site: Site, subnet: PlannedSubnet, own_tags: Tags, block: Value | None) -> None:
    tags, switches = _tags(site, subnet, own_tags), [key for key, on in _attributes(site, subnet).items() if on]
    make = create_tagged(
        "create_subnet",
        "Subnet",
        "SubnetId",
        {"VpcId": "VpcId", "CidrBlock": "CidrBlock"},
        VpcId=site.vpc.id,
        CidrBlock=subnet.cidr,
        AvailabilityZone=subnet.zone,
        TagSpecifications=on_create("subnet", tags),
        **({"Ipv6CidrBlock": block} if block else {}),
    )
    after: Json = {"zone": subnet.zone, "cidr": subnet.cidr, "ipv6_cidr": block, "public": subnet.public}
    after |= {**{_ATTRIBUTES[key]: True for key in switches}, "tags": tags}
    network = IPv4Network(subnet.cidr)
    needs = [change for cidr, change in site.vpc.new_blocks.items() if network.subnet_of(IPv4Network(cidr))]
    steps = [make, *(step for key in switches for step in _set(key, True))]
    subnet.id = Ref(site.plan.create("subnet", subnet.name, after, steps, needs=needs))


def _repair(site: Site, subnet: PlannedSubnet, found: Subnet, own_tags: Tags, block: Value | None) -> None:
    edits = []
    if block:
        associate = create(
            "ec2", "associate_subnet_cidr_block", lambda _reply: {}, _has_block, SubnetId=found.id, Ipv6CidrBlock=block
        )
        edits.append(Edit("ipv6_cidr", None, block, [associate]))
    if block or site.writes:
        for key, wanted in _attributes(site, subnet).items():
            edits += edit(_ATTRIBUTES[key], found.attributes[key], wanted, *_set(key, wanted))
        retired = [site.spec.tags.key("association"), *([INTERNAL_LB] if subnet.pods else [])]
        edits += site.spec.tags.edits(found.id, found.tags, _tags(site, subnet, own_tags), retired)
    changes = site.plan.update("subnet", subnet.name, found, edits)
    subnet.changes = changes if block else ()


def _has_block(aws: Aws, sent: Json, usable: bool = False) -> Outputs | None:
    found = aws.find("describe_subnets", "Subnets", {"subnet-id": [sent["SubnetId"]]})
    return {} if any(blocks(subnet, "Ipv6", usable) for subnet in found) else None


def _await_block(aws: Aws, params: Json) -> Outputs:
    return aws.deadline.until(f"{params['SubnetId']} to take its IPv6 block", partial(_has_block, aws, params, True))


def _tag_borrowed(site: Site, subnet: PlannedSubnet, found: Subnet) -> None:
    if not site.writes or not site.spec.vpc.tag_borrowed_subnets:
        return
    # A value that is there already is someone's choice, and stays.
    wanted = {site.spec.tags.kubernetes: "shared", **_balancer_tag(site, subnet)}
    missing = {key: value for key, value in wanted.items() if key not in found.tags}
    if count_tags({**found.tags, **missing}) > MAX_TAGS:
        site.plan.warnings.append(
            f"The borrowed subnet {found.id} cannot take the tags {', '.join(missing)}: AWS's limit is "
            f"{MAX_TAGS} tags, "
            f"and it has {count_tags(found.tags)}. Ask its owner to remove some."
        )
    elif missing:
        _retag_borrowed(site, found, Edit("tags", {}, missing, retag_ec2(found.id, missing, [])))


def _retag_borrowed(site: Site, found: Subnet, tags: Edit) -> None:
    site.plan.update("subnet", found.label, found, [tags], exemption=Exemption.DISCOVERY_TAGS, best_effort=True)


def _delete(site: Site, found: Subnet) -> None:
    steps = [ec2("delete_subnet", SubnetId=found.id)]
    site.plan.delete(
        "subnet", found.label, found, {"zone": found.zone, "cidr": found.cidr}, steps, frees=[found.vpc_id]
    )


def remove(site: Site) -> None:
    key, homes = site.spec.tags.kubernetes, {vpc.id for vpc in site.cloud.vpcs}
    for found in site.cloud.subnets:
        if found.managed:
            _delete(site, found)
        elif found.tags.get(key) == "shared" and found.vpc_id in homes:
            # The role tags stay: other clusters may rely on them.
            _retag_borrowed(site, found, Edit("tags", {key: "shared"}, {}, retag_ec2(found.id, {}, [key])))
        elif found.tags.get(key) == "shared":
            site.plan.warnings.append(
                f"Subnets of {found.vpc_id} carry the tag {key}, but nothing there is this cluster's, so the "
                "tag may be "
                f"another's of the same name. To take it off, set vpc.id to {found.vpc_id}."
            )


def _report(site: Site) -> None:
    facts = []
    for subnet in sorted(site.subnets, key=lambda s: (s.zone, not s.public, IPv4Network(s.cidr or "0.0.0.0/0"))):
        found = subnet.found
        table = site.cloud.table_of(found) if found else None
        facts.append(
            {
                "id": known(subnet.id),
                "name": found.label if found else subnet.name,
                "zone": subnet.zone,
                "zone_type": site.zone(subnet.zone).type,
                "cidr": subnet.cidr,
                "ipv6_cidr": found and found.ipv6_cidr,
                "public": subnet.public,
                "pods": subnet.pods,
                "managed": subnet.managed,
                "route_table_id": table and table.id,
                "tags": dict(sorted(found.tags.items())) if found else {},
            }
        )
    site.plan.facts["subnets"] = facts
    if facts:
        zones = {subnet.zone for subnet in site.subnets}
        site.report(True, "Available", f"{count(len(facts), 'subnet')} in {count(len(zones), 'zone')}.")
    else:
        site.report(False, "Missing", "The cluster has no subnets.")
