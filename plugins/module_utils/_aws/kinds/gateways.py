"""The VPC's internet gateway, and its egress-only gateway for IPv6."""

from __future__ import annotations

from ..._engine.plan import OWN_ID, Edit, Ref
from ..steps import create_tagged, create_with_token, ec2
from ..tags import on_create
from .site import Site, only


def mapped_addresses(vpc_id: str) -> str:
    """What NAT gateways and load balancers free: AWS keeps the internet gateway attached while they have public IPs."""
    return f"public addresses of {vpc_id}"


def plan(site: Site) -> None:
    _internet_gateway(site)
    if site.vpc.ipv6_cidr:
        _egress_gateway(site)


def _internet_gateway(site: Site) -> None:
    vpc, name = site.vpc, f"{site.spec.name}-igw"
    tags = site.spec.tags.wanted(name, "common")
    ours = only(
        f"internet gateway for cluster {site.spec.name}", [g for g in site.cloud.internet_gateways if g.managed]
    )
    found = next(iter(site.here(site.cloud.internet_gateways)), None)
    if not found and vpc.managed and ours and not ours.vpc_id:
        found = ours
    attach = ec2("attach_internet_gateway", InternetGatewayId=OWN_ID, VpcId=vpc.id)
    if found:
        vpc.internet_gateway = found.id
        if found.managed and not found.vpc_id:
            edits = [Edit("vpc_id", None, vpc.id, [attach]), *site.spec.tags.edits(found.id, found.tags, tags)]
            vpc.attaching = site.plan.update("internet_gateway", name, found, edits)
        elif found.managed:
            site.plan.update("internet_gateway", name, found, site.spec.tags.edits(found.id, found.tags, tags))
    elif vpc.managed:
        specs = on_create("internet-gateway", tags)
        make = create_tagged(
            "create_internet_gateway", "InternetGateway", "InternetGatewayId", {}, TagSpecifications=specs
        )
        change = site.plan.create("internet_gateway", name, {"vpc_id": vpc.id, "tags": tags}, [make, attach])
        vpc.internet_gateway, vpc.attaching = Ref(change), [change]


def _egress_gateway(site: Site) -> None:
    vpc, name = site.vpc, f"{site.spec.name}-eigw"
    tags = site.spec.tags.wanted(name, "common")
    if found := only(f"egress-only gateway in {vpc.id}", site.here(site.cloud.egress_gateways)):
        vpc.egress_gateway = found.id
        if found.managed:
            site.plan.update("egress_only_gateway", name, found, site.spec.tags.edits(found.id, found.tags, tags))
    elif vpc.managed:
        make = create_with_token(
            "create_egress_only_internet_gateway",
            "EgressOnlyInternetGateway",
            VpcId=vpc.id,
            TagSpecifications=on_create("egress-only-internet-gateway", tags),
        )
        # Observation looks for this gateway only in a VPC that has an IPv6 block, so the block comes first.
        block = [vpc.ipv6_cidr.change] if isinstance(vpc.ipv6_cidr, Ref) else []
        after = {"vpc_id": vpc.id, "tags": tags}
        vpc.egress_gateway = Ref(site.plan.create("egress_only_gateway", name, after, [make], needs=block))


def remove(site: Site) -> None:
    for gateway in site.cloud.internet_gateways:
        if gateway.managed:
            steps = [ec2("delete_internet_gateway", InternetGatewayId=gateway.id)]
            if gateway.vpc_id:
                steps.insert(0, ec2("detach_internet_gateway", InternetGatewayId=gateway.id, VpcId=gateway.vpc_id))
            site.plan.delete(
                "internet_gateway",
                gateway.label,
                gateway,
                {"vpc_id": gateway.vpc_id or None},
                steps,
                awaits=[mapped_addresses(gateway.vpc_id)],
                frees=[gateway.vpc_id],
            )
    for gateway in site.cloud.egress_gateways:
        if gateway.managed:
            steps = [ec2("delete_egress_only_internet_gateway", EgressOnlyInternetGatewayId=gateway.id)]
            site.plan.delete(
                "egress_only_gateway", gateway.label, gateway, {"vpc_id": gateway.vpc_id}, steps, frees=[gateway.vpc_id]
            )
