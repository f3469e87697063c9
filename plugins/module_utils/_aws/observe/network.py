"""EC2's network resources as observed, each parsed from AWS's reply."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..._engine.plan import Json, Resource
from ..spec.groups import Traffic
from ..tags import Scheme, Tags, from_aws

ROUTE_TARGETS = {
    "igw": "GatewayId",
    "vgw": "GatewayId",
    "nat": "NatGatewayId",
    "eigw": "EgressOnlyInternetGatewayId",
    "tgw": "TransitGatewayId",
    "pcx": "VpcPeeringConnectionId",
    "eni": "NetworkInterfaceId",
    "cagw": "CarrierGatewayId",
    "lgw": "LocalGatewayId",
    "arn": "CoreNetworkArn",
}


@dataclass(frozen=True)
class Tagged(Resource):
    tags: Tags
    # Empty for what belongs to no VPC.
    vpc_id: str

    @property
    def label(self) -> str:
        return self.tags.get("Name") or self.id


def tagged(item: Json, id_key: str, scheme: Scheme) -> Json:
    tags = from_aws(item)
    attached = [a.get("VpcId", "") for a in item.get("Attachments", []) if a.get("State") != "detached"]
    vpc_id = item.get("VpcId") or next(iter(attached), "")
    return {"id": item[id_key], "managed": scheme.owns(tags), "tags": tags, "vpc_id": vpc_id}


def blocks(item: Json, prefix: str = "", usable: bool = False) -> list[str]:
    """The IPv4 blocks of a VPC or, with the prefix Ipv6, the IPv6 blocks of a VPC or a subnet."""
    excluded = ("disassociating", "disassociated", "failing", "failed", *(["associating"] if usable else []))
    return [
        str(ipaddress.ip_network(block[f"{prefix}CidrBlock"], strict=False))
        for block in item.get(f"{prefix}CidrBlockAssociationSet", [])
        if block.get(f"{prefix}CidrBlock") and block[f"{prefix}CidrBlockState"]["State"] not in excluded
    ]


class Zone(NamedTuple):
    type: str = "availability-zone"
    parent: str | None = None
    available: bool = True

    @property
    def ordinary(self) -> bool:
        return self.type == "availability-zone"

    @staticmethod
    def parse(item: Json) -> Zone:
        return Zone(item.get("ZoneType", "availability-zone"), item.get("ParentZoneName"), item["State"] == "available")


@dataclass(frozen=True)
class Vpc(Tagged):
    cidr: str
    cidrs: tuple[str, ...]
    ipv6_cidr: str | None
    # An IPv6 block has been asked for, though AWS may not have said yet which it is.
    ipv6: bool

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Vpc:
        states = [block["Ipv6CidrBlockState"]["State"] for block in item.get("Ipv6CidrBlockAssociationSet", [])]
        return Vpc(
            **tagged(item, "VpcId", scheme),
            cidr=item["CidrBlock"],
            cidrs=tuple(dict.fromkeys([item["CidrBlock"], *blocks(item)])),
            ipv6_cidr=next(iter(blocks(item, "Ipv6", usable=True)), None),
            ipv6="associated" in states or "associating" in states,
        )


@dataclass(frozen=True)
class Subnet(Tagged):
    zone: str
    cidr: str | None
    ipv6_cidr: str | None
    attributes: Mapping[str, bool]

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Subnet:
        switches = ("MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation", "EnableDns64")
        return Subnet(
            **tagged(item, "SubnetId", scheme),
            zone=item["AvailabilityZone"],
            cidr=item.get("CidrBlock"),
            ipv6_cidr=next(iter(blocks(item, "Ipv6")), None),
            attributes={switch: item.get(switch, False) for switch in switches},
        )


@dataclass(frozen=True)
class Address(Tagged):
    public_ip: str
    interface_id: str | None

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Address:
        holder = item.get("NetworkInterfaceId") or item.get("InstanceId") or None
        return Address(**tagged(item, "AllocationId", scheme), public_ip=item["PublicIp"], interface_id=holder)


@dataclass(frozen=True)
class NatGateway(Tagged):
    # A regional gateway has no subnet.
    subnet_id: str | None
    state: str
    public: bool
    allocation_ids: tuple[str, ...]
    public_ips: tuple[str, ...]
    interface_ids: tuple[str, ...]
    failure: str

    @property
    def live(self) -> bool:
        return self.state in ("pending", "available")

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> NatGateway:
        def each(key: str) -> tuple[str, ...]:
            return tuple(address[key] for address in item.get("NatGatewayAddresses", []) if address.get(key))

        return NatGateway(
            **tagged(item, "NatGatewayId", scheme),
            subnet_id=item.get("SubnetId"),
            state=item["State"],
            public=item.get("ConnectivityType") != "private",
            allocation_ids=each("AllocationId"),
            public_ips=each("PublicIp"),
            interface_ids=each("NetworkInterfaceId"),
            failure=f"{item.get('FailureCode', 'no reason given')}: {item.get('FailureMessage', '')}".strip(": ."),
        )


class Route(NamedTuple):
    target: str
    blackhole: bool


@dataclass(frozen=True)
class RouteTable(Tagged):
    main: bool
    # Association ids, by subnet id.
    associations: Mapping[str, str]
    routes: Mapping[str, Route]
    # Whether any route, static or not, leads to an internet or carrier gateway.
    public: bool

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> RouteTable:
        links = [
            link
            for link in item.get("Associations", [])
            if link.get("AssociationState", {}).get("State", "associated") in ("associated", "associating")
        ]
        routes = {}
        for route in item.get("Routes", []):
            if route.get("Origin") != "EnableVgwRoutePropagation":
                destination = next(value for key, value in route.items() if key.startswith("Destination") and value)
                target = next((route[key] for key in ROUTE_TARGETS.values() if route.get(key)), "unknown")
                routes[destination] = Route(target, route.get("State") == "blackhole")
        return RouteTable(
            **tagged(item, "RouteTableId", scheme),
            main=any(link.get("Main") for link in links),
            associations={link["SubnetId"]: link["RouteTableAssociationId"] for link in links if link.get("SubnetId")},
            routes=routes,
            public=any(r.target.startswith(("igw-", "cagw-")) and not r.blackhole for r in routes.values()),
        )


@dataclass(frozen=True)
class Endpoint(Tagged):
    service: str
    live: bool
    table_ids: frozenset[str]

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Endpoint:
        return Endpoint(
            **tagged(item, "VpcEndpointId", scheme),
            service=item["ServiceName"],
            live=item["State"].lower() not in ("deleting", "deleted"),
            table_ids=frozenset(item.get("RouteTableIds", [])),
        )


class Rule(NamedTuple):
    """One source to a rule: a CIDR, a group's id or a prefix list's id."""

    traffic: Traffic
    source: str
    description: str
    account: str | None = None


@dataclass(frozen=True)
class Group(Tagged):
    name: str
    description: str
    ingress: tuple[Rule, ...]
    egress: tuple[Rule, ...]

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Group:
        return Group(
            **tagged(item, "GroupId", scheme),
            name=item["GroupName"],
            description=item.get("Description", ""),
            ingress=_rules(item.get("IpPermissions", [])),
            egress=_rules(item.get("IpPermissionsEgress", [])),
        )


def _rules(permissions: list[Json]) -> tuple[Rule, ...]:
    kinds = {
        "IpRanges": "CidrIp",
        "Ipv6Ranges": "CidrIpv6",
        "UserIdGroupPairs": "GroupId",
        "PrefixListIds": "PrefixListId",
    }
    rules = [
        Rule(
            Traffic.canonical(permission["IpProtocol"], permission.get("FromPort", -1), permission.get("ToPort", -1)),
            source[key],
            source.get("Description", ""),
            source.get("UserId"),
        )
        for permission in permissions
        for listed, key in kinds.items()
        for source in permission.get(listed, [])
    ]
    return tuple(sorted(rules, key=lambda rule: rule[:3]))
