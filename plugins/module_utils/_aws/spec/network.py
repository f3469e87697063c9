"""The wanted VPC, subnets, NAT gateways and routes."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.errors import Failure
from ..._engine.plan import Json
from ..tags import Scheme, Tags
from . import values

DEFAULT_ZONE_COUNT = 3
# AWS's default quota of subnets in a VPC, and the most values that one filter takes.
MAX_SUBNETS = 200
MAX_ROUTES = 100


@dataclass(frozen=True)
class VpcSpec:
    id: str | None
    cidr: str | None
    secondary_cidrs: tuple[str, ...]
    ipv6: bool | None
    dns64: bool
    gateway_endpoints: tuple[str, ...]
    subnet_layout: str
    tag_borrowed_subnets: bool


@dataclass(frozen=True)
class SubnetSpec:
    id: str | None
    cidr: str | None
    zone: str | None
    public: bool | None
    pods: bool | None
    name: str | None
    tags: Tags


@dataclass(frozen=True)
class LayoutSpec:
    subnets: tuple[SubnetSpec, ...] = ()
    zones: tuple[str, ...] = ()
    zone_count: int = DEFAULT_ZONE_COUNT


@dataclass(frozen=True)
class NatSpec:
    mode: str = "per_zone"
    allocation_ids: tuple[str, ...] = ()
    subnets: tuple[str, ...] = ()


@dataclass(frozen=True)
class RouteSpec:
    destination: str
    target: str
    public: bool


def parse_vpc(given: Json) -> VpcSpec:
    cidr = given["cidr"] and values.block("vpc.cidr", given["cidr"])
    secondary = tuple(dict.fromkeys(values.block("vpc.secondary_cidrs", c) for c in given["secondary_cidrs"] or ()))
    values.disjoint("vpc.secondary_cidrs", [*secondary, *([cidr] if cidr else [])])
    if given["dns64"] and not given["ipv6"]:
        raise Failure("vpc.dns64 needs IPv6. Set vpc.ipv6 to true as well.")
    return VpcSpec(
        id=given["id"] and values.resource_id("vpc.id", given["id"], "vpc"),
        cidr=cidr,
        secondary_cidrs=secondary,
        ipv6=given["ipv6"],
        dns64=given["dns64"],
        gateway_endpoints=tuple(sorted(set(given["gateway_endpoints"] or ()))),
        subnet_layout=given["subnet_layout"],
        tag_borrowed_subnets=given["tag_borrowed_subnets"],
    )


def parse_layout(params: Json, scheme: Scheme) -> LayoutSpec | None:
    listed = values.at_most("subnets", params.get("subnets"), MAX_SUBNETS)
    subnets = tuple(_subnet(f"subnets[{index}]", given, scheme) for index, given in enumerate(listed))
    values.disjoint("subnets", [subnet.cidr for subnet in subnets if subnet.cidr])
    ids = [subnet.id for subnet in subnets if subnet.id]
    if repeated := next((id_ for id_ in ids if ids.count(id_) > 1), None):
        raise Failure(f"subnets: {repeated!r} is listed twice. Keep one.")
    zones = tuple(sorted({zone.lower() for zone in params.get("zones") or ()}))
    count = params.get("zone_count")
    if not subnets and not zones and count is None:
        return None
    return LayoutSpec(subnets, zones, DEFAULT_ZONE_COUNT if count is None else values.within("zone_count", count, 1, 7))


def _subnet(option: str, given: Json, scheme: Scheme) -> SubnetSpec:
    if not given["id"] and not (given["cidr"] and given["zone"]):
        found = {key: value for key, value in given.items() if value is not None}
        raise values.invalid(option, "an id, or a cidr and a zone", found)
    if given["pods"] and given["public"]:
        raise Failure(f"{option}: a pod subnet is private. Drop pods or public.")
    tags = values.tags(f"{option}.tags", given["tags"], (scheme.key(""),))
    if (count := len({**scheme.extra, **tags})) > values.MAX_USER_TAGS:
        raise values.invalid(f"{option}.tags", f"at most {values.MAX_USER_TAGS} tags with the cluster's", count)
    if len(given["name"] or "") > values.MAX_TAG_VALUE:
        raise values.invalid(f"{option}.name", f"at most {values.MAX_TAG_VALUE} characters", given["name"])
    return SubnetSpec(
        id=given["id"] and values.resource_id(f"{option}.id", given["id"], "subnet"),
        cidr=given["cidr"] and values.block(f"{option}.cidr", given["cidr"]),
        zone=given["zone"] and given["zone"].lower(),
        public=given["public"],
        pods=given["pods"],
        name=given["name"],
        tags=tags,
    )


def parse_nat(given: Json) -> NatSpec:
    addresses = values.at_most("nat.allocation_ids", given["allocation_ids"], 50)
    return NatSpec(
        given["mode"],
        values.resource_ids("nat.allocation_ids", addresses, "eipalloc"),
        values.resource_ids("nat.subnets", given["subnets"], "subnet"),
    )


def parse_routes(listed: list[Json] | None) -> tuple[RouteSpec, ...]:
    routes: dict[tuple[str, bool], RouteSpec] = {}
    for index, given in enumerate(values.at_most("routes", listed, MAX_ROUTES)):
        option = f"routes[{index}]"
        if given["destination"].lower().startswith("pl-"):
            destination = values.resource_id(f"{option}.destination", given["destination"], "pl")
        else:
            destination = values.cidr(f"{option}.destination", given["destination"])
        target = values.resource_id(f"{option}.target", given["target"], "tgw", "pcx", "nat", "vgw", "eni")
        for public in {"private": [False], "public": [True], "all": [False, True]}[given["tables"]]:
            if public and destination in ("0.0.0.0/0", "::/0"):
                raise Failure(
                    f"{option}: public subnets send {destination!r} to the internet gateway. Use tables: private."
                )
            route = routes.setdefault((destination, public), RouteSpec(destination, target, public))
            if route.target != target:
                raise Failure(f"{option}: {destination!r} goes to both {route.target} and {target}. Keep one.")
    return tuple(routes.values())
