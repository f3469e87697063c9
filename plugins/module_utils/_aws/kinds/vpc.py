"""The VPC and its address blocks."""

from __future__ import annotations

from ..._engine.errors import Failure
from ..._engine.plan import OWN_ID, Json, Ref, Step, edit
from ..client import Aws
from ..observe.network import Vpc, blocks
from ..spec import values
from ..steps import Outputs, create, create_tagged, ec2, reading
from ..tags import on_create
from . import gateways
from .site import PlannedVpc, Site, immutable, known, only

DEFAULT_CIDR = "10.0.0.0/16"
_DNS = {"EnableDnsSupport": "dns_support", "EnableDnsHostnames": "dns_hostnames"}


def plan(site: Site) -> None:
    found = _locate(site)
    wanted = site.spec.vpc
    if found:
        site.vpc = PlannedVpc(found.id, found, found.cidrs)
        immutable(f"VPC {found.id}", "CIDR", found.cidr, wanted.cidr, "Keep it, and add secondary_cidrs for more room.")
        if found.managed and site.writes:
            _repair(site, found)
    elif site.spec.parts:
        _create(site)
    if site.vpc.id:
        _add_secondary_blocks(site)
        _add_ipv6(site)
        gateways.plan(site)
    site.plan.facts["vpc"] = {
        "id": known(site.vpc.id),
        "cidr": next(iter(site.vpc.cidrs), None),
        "managed": site.vpc.managed,
        "secondary_cidrs": sorted(found.cidrs[1:]) if found else [],
        "ipv6_cidr": found and found.ipv6_cidr,
    }
    if found:
        site.report(True, "Available" if found.managed else "Borrowed", f"The cluster is in {found.id}.")
    else:
        site.report(False, "Missing", "The cluster has no VPC.")


def _locate(site: Site) -> Vpc | None:
    spec, cloud = site.spec, site.cloud
    only(f"VPC for cluster {spec.name}", [vpc for vpc in cloud.vpcs if vpc.managed])
    vpcs = {vpc.id: vpc for vpc in cloud.vpcs}
    if spec.vpc.id and spec.vpc.id not in vpcs:
        raise Failure(
            f"vpc.id: {spec.vpc.id!r} does not exist in {cloud.region}. Check the id, the region and the account."
        )
    homes = {subnet.id: subnet.vpc_id for subnet in cloud.subnets}
    named = spec.vpc.id
    for subnet_id in spec.subnet_ids:
        if subnet_id not in homes:
            raise Failure(
                f"The subnet {subnet_id!r} does not exist in {cloud.region}. Check the id, the region and the account."
            )
        named = named or homes[subnet_id]
        if homes[subnet_id] != named:
            raise Failure(
                f"The subnet {subnet_id!r} is in {homes[subnet_id]}, but the cluster is in {named}. Choose another."
            )
    if elsewhere := [id_ for id_ in vpcs if named and id_ != named]:
        immutable(f"cluster {spec.name}", "VPC", elsewhere[0], named, "Remove the cluster first, or use another name.")
    found = only(f"VPC for cluster {spec.name}", cloud.vpcs)
    if found and not found.managed and not named and "vpc" in spec.parts:
        raise Failure(
            f"Cluster {spec.name} lives in the borrowed VPC {found.id}, but the input asks for a VPC of its own. "
            f"Set vpc.id to {found.id}, or remove the cluster first."
        )
    return found


def _tags(site: Site) -> dict[str, str]:
    return site.spec.tags.wanted(f"{site.spec.name}-vpc", "common")


def _enable(attribute: str) -> Step:
    return ec2("modify_vpc_attribute", VpcId=OWN_ID, **{attribute: {"Value": True}})


def _create(site: Site) -> None:
    cidr, tags = site.spec.vpc.cidr or DEFAULT_CIDR, _tags(site)
    steps = [
        create_tagged("create_vpc", "Vpc", "VpcId", {}, CidrBlock=cidr, TagSpecifications=on_create("vpc", tags)),
        _enable("EnableDnsHostnames"),
    ]
    change = site.plan.create(
        "vpc", f"{site.spec.name}-vpc", {"cidr": cidr, "dns_hostnames": True, "tags": tags}, steps
    )
    site.vpc = PlannedVpc(Ref(change), cidrs=[cidr])


def _repair(site: Site, found: Vpc) -> None:
    attributes = site.cloud.vpc_attributes or {}
    # Host names need DNS support, so the order counts.
    edits = [e for key, name in _DNS.items() for e in edit(name, attributes.get(key, True), True, _enable(key))]
    edits += site.spec.tags.edits(found.id, found.tags, _tags(site))
    site.plan.update("vpc", f"{site.spec.name}-vpc", found, edits)


def _add_secondary_blocks(site: Site) -> None:
    vpc = site.vpc
    missing = [cidr for cidr in site.spec.vpc.secondary_cidrs if cidr not in vpc.cidrs]
    values.disjoint("vpc.secondary_cidrs", [*vpc.cidrs, *missing])
    if missing and not vpc.managed:
        raise Failure(f"The borrowed VPC {vpc.id} lacks the block {missing[0]!r}. Ask its owner to add it.")
    for cidr in missing:
        steps = [_associate(VpcId=vpc.id, CidrBlock=cidr), reading(_await_block, VpcId=vpc.id, CidrBlock=cidr)]
        vpc.new_blocks[cidr] = site.plan.create(
            "vpc_block", cidr, {"cidr": cidr}, steps, target=vpc.found, parent=vpc.id
        )
    vpc.cidrs = [*vpc.cidrs, *missing]


def _add_ipv6(site: Site) -> None:
    vpc, found, wanted = site.vpc, site.vpc.found, site.spec.vpc.ipv6
    if found and found.managed and found.ipv6:
        immutable(f"VPC {found.id}", "ipv6 setting", "true", "false" if wanted is False else None, "Keep it true.")
        wanted = True
    elif wanted is None:
        wanted = any(subnet.ipv6_cidr for subnet in site.ours(site.cloud.subnets))
    if not wanted:
        return
    wait = reading(_await_block, VpcId=vpc.id)
    if found and found.ipv6:
        vpc.ipv6_cidr = found.ipv6_cidr or Ref(site.plan.wait("vpc_block", "ipv6", wait), "cidr")
    elif vpc.managed:
        steps = [_associate(VpcId=vpc.id, AmazonProvidedIpv6CidrBlock=True), wait]
        change = site.plan.create("vpc_block", "ipv6", {"cidr": Ref(None, "cidr")}, steps, target=found, parent=vpc.id)
        vpc.ipv6_cidr = Ref(change, "cidr")
    else:
        raise Failure(f"vpc.ipv6 is true, but the borrowed VPC {vpc.id} has no IPv6 block. Ask its owner to add one.")


def _associate(**params: object) -> Step:
    def look(aws: Aws, sent: Json) -> Outputs | None:
        for vpc in aws.find("describe_vpcs", "Vpcs", {"vpc-id": [sent["VpcId"]]}):
            if sent["CidrBlock"] in blocks(vpc) if "CidrBlock" in sent else vpc.get("Ipv6CidrBlockAssociationSet"):
                return {}
        return None

    return create("ec2", "associate_vpc_cidr_block", lambda _reply: {}, look, **params)


def _await_block(aws: Aws, params: Json) -> Outputs:
    def probe() -> Outputs | None:
        for vpc in aws.find("describe_vpcs", "Vpcs", {"vpc-id": [params["VpcId"]]}):
            for cidr in blocks(vpc, "" if "CidrBlock" in params else "Ipv6", usable=True):
                if cidr == params.get("CidrBlock", cidr):
                    return {"cidr": cidr}
        return None

    return aws.deadline.until(f"{params['VpcId']} to take its new block", probe)


def remove(site: Site) -> None:
    gateways.remove(site)
    for vpc in site.cloud.vpcs:
        if vpc.managed:
            site.plan.delete("vpc", vpc.label, vpc, {"cidr": vpc.cidr}, [ec2("delete_vpc", VpcId=vpc.id)])
