"""Reads the cluster in a few concurrent rounds: find the VPC, then filter by it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple

from ..._engine.apply import gather
from ..._engine.plan import Json
from ..client import Aws
from ..spec.cluster import Spec
from ..tags import Scheme
from .balancers import Balancer, TargetGroup, details, list_balancers, list_target_groups, with_tags
from .network import Address, Endpoint, Group, NatGateway, RouteTable, Subnet, Tagged, Vpc, Zone, tagged
from .occupants import Occupants, read_occupants

ENDPOINT_TAG = "endpoint"


@dataclass(frozen=True)
class Snapshot:
    """`vpcs` holds every VPC that the input names or that holds something of ours; most lists, all that is in them."""

    region: str
    zones: Mapping[str, Zone]
    vpcs: Sequence[Vpc] = ()
    vpc_attributes: Mapping[str, bool] | None = None
    internet_gateways: Sequence[Tagged] = ()
    egress_gateways: Sequence[Tagged] = ()
    subnets: Sequence[Subnet] = ()
    addresses: Sequence[Address] = ()
    nat_gateways: Sequence[NatGateway] = ()
    route_tables: Sequence[RouteTable] = ()
    endpoints: Sequence[Endpoint] = ()
    groups: Sequence[Group] = ()
    # The whole region's, with tags for those in our VPCs or of a wanted name. None where ELB was not asked.
    balancers: Sequence[Balancer] | None = None
    target_groups: Sequence[TargetGroup] = ()
    occupants: Occupants | None = None

    @property
    def resources(self) -> list[Tagged]:
        lists = (getattr(self, field.name) for field in fields(self))
        return [item for items in lists if isinstance(items, list) for item in items]

    def table_of(self, subnet: Subnet) -> RouteTable | None:
        """The subnet's own table, or else its VPC's main one."""
        own = (table for table in self.route_tables if subnet.id in table.associations)
        main = (table for table in self.route_tables if table.main and table.vpc_id == subnet.vpc_id)
        return next(own, None) or next(main, None)


class _Listing(NamedTuple):
    operation: str
    key: str
    parse: Callable[[Json, Scheme], Any]


def _gateway(id_key: str) -> Callable[[Json, Scheme], Tagged]:
    return lambda item, scheme: Tagged(**tagged(item, id_key, scheme))


_LISTINGS = {
    "vpcs": _Listing("describe_vpcs", "Vpcs", Vpc.parse),
    "internet_gateways": _Listing("describe_internet_gateways", "InternetGateways", _gateway("InternetGatewayId")),
    "egress_gateways": _Listing(
        "describe_egress_only_internet_gateways", "EgressOnlyInternetGateways", _gateway("EgressOnlyInternetGatewayId")
    ),
    "subnets": _Listing("describe_subnets", "Subnets", Subnet.parse),
    "addresses": _Listing("describe_addresses", "Addresses", Address.parse),
    "nat_gateways": _Listing("describe_nat_gateways", "NatGateways", NatGateway.parse),
    "route_tables": _Listing("describe_route_tables", "RouteTables", RouteTable.parse),
    "endpoints": _Listing("describe_vpc_endpoints", "VpcEndpoints", Endpoint.parse),
    "groups": _Listing("describe_security_groups", "SecurityGroups", Group.parse),
}
_BY_VPC = ("subnets", "nat_gateways", "route_tables", "endpoints", "groups")
EVERYTHING = frozenset([*_LISTINGS, "zones", "vpc_attributes", "balancers"])


def observe(aws: Aws, spec: Spec, wanted: Collection[str]) -> Snapshot:
    """`wanted` names the fields of the snapshot to fill."""
    # What one read lists, the next may not find: it is too new, or has just gone. Starting again settles both.
    return aws.patiently(lambda: _Observer(aws, spec, wanted).observe())


class _Observer:
    def __init__(self, aws: Aws, spec: Spec, wanted: Collection[str]) -> None:
        self.aws, self.spec, self.wanted = aws, spec, wanted
        self.owned = {f"tag:{spec.tags.owner}": ["owned"]}
        self.found: dict[str, dict[str, Any]] = {name: {} for name in [*_LISTINGS, "balancers", "target_groups"]}
        self.details: dict[tuple[str, str], Any] = {}
        self.zones: dict[str, Zone] = {}
        self.attributes: dict[str, bool] = {}
        self.occupants: Occupants | None = None
        self.asks_elb = "balancers" in wanted and (spec.absent or any(b.type != "none" for b in spec.balancers))

    def observe(self) -> Snapshot:
        self._by_tag_and_id()
        homes = self._homes()
        self._by_vpc(homes)
        # With type none, ELB is asked only if the cluster had a load balancer before.
        if "balancers" in self.wanted and not self.asks_elb and self._recorded():
            self.asks_elb = True
            self._round(self._list_balancers())
            self._round(self._balancers(homes))
        self._round(self._details(self._needs_details))
        lists: Json = {
            name: [replace(item, **self._details_of(id_)) for id_, item in sorted(items.items())]
            for name, items in self.found.items()
        }
        lists["balancers"] = lists["balancers"] if self.asks_elb else None
        return Snapshot(self.aws.region, self.zones, vpc_attributes=self.attributes, occupants=self.occupants, **lists)

    def _by_tag_and_id(self) -> None:
        spec = self.spec
        self._round(
            [
                *(
                    self._find(name, self.owned)
                    for name in ("vpcs", "addresses", "internet_gateways")
                    if name in self.wanted
                ),
                self._find("vpcs", {"vpc-id": [spec.vpc.id] if spec.vpc.id else []}),
                self._find("subnets", {"subnet-id": spec.subnet_ids[:200]}),
                self._find("addresses", {"allocation-id": spec.nat.allocation_ids if spec.nat else []}),
                *([self._read_zones] if "zones" in self.wanted else []),
                *(self._list_balancers() if self.asks_elb else []),
            ]
        )

    def _homes(self) -> list[str]:
        """A cluster in a borrowed VPC is found through what it owns there."""
        if self.spec.absent or not any(vpc.managed for vpc in self._all("vpcs")):
            names = _BY_VPC if self.spec.absent else ("subnets", "groups")
            self._round(self._find(name, self.owned, lambda item: item.managed) for name in names)
        clues = [item for name in ("vpcs", *_BY_VPC) for item in self._all(name) if getattr(item, "live", True)]
        if self.spec.absent and not clues:
            self._round([partial(self._tag, "balancers", self._all("balancers"))])
            self._round([self._find("subnets", {f"tag:{self.spec.tags.kubernetes}": ["shared"]})])
            clues = [balancer for balancer in self._all("balancers") if balancer.managed]
        return sorted({clue.vpc_id for clue in clues})

    def _by_vpc(self, homes: list[str]) -> None:
        vpcs = self._all("vpcs")
        unread = [home for home in homes if home not in self.found["vpcs"]]
        attached = {gateway.vpc_id for gateway in self._all("internet_gateways")}
        reads = [
            self._find("vpcs", {"vpc-id": unread}),
            self._find("internet_gateways", {"attachment.vpc-id": [home for home in homes if home not in attached]}),
            *(self._find(name, {"vpc-id": homes}) for name in _BY_VPC if name in self.wanted),
            *(self._balancers(homes) if self.asks_elb else []),
        ]
        if unread or any(vpc.ipv6 for vpc in vpcs):  # These cannot be filtered by VPC.
            reads.append(self._find("egress_gateways", {}, lambda gateway: gateway.vpc_id in homes))
        if self.spec.absent:
            reads.append(partial(self._read_occupants, homes))
        elif "vpc_attributes" in self.wanted and len(vpcs) == 1 and vpcs[0].managed:
            reads += [partial(self._read_attribute, vpcs[0].id, name) for name in ("DnsSupport", "DnsHostnames")]
        self._round(reads)

    def _list_balancers(self) -> list[Callable[[], None]]:
        def read(service: str) -> None:
            self._keep("balancers", list_balancers(self.aws, service))

        return [partial(read, "elb"), partial(read, "elbv2")]

    def _balancers(self, homes: list[str]) -> list[Callable[[], None]]:
        names = {balancer.name.lower() for balancer in self.spec.balancers}
        near = [b for b in self._all("balancers") if b.vpc_id in homes or b.name.lower() in names]

        def read_target_groups() -> None:
            self._tag("target_groups", [group for group in list_target_groups(self.aws) if group.vpc_id in homes])

        reads: list[Callable[[], None]] = [partial(self._tag, "balancers", near)]
        if homes:  # Even with no network load balancer: an interrupted run may have left its groups.
            reads.append(read_target_groups)
        # Those of a wanted name need not wait for their tags, which saves most runs a round.
        return reads + self._details(lambda item: item in near and item.name.lower() in names and not self.spec.absent)

    def _needs_details(self, item: Balancer | TargetGroup) -> bool:
        if self.spec.absent:  # Only to see deletion protection and listeners.
            cluster = self.spec.tags.kubernetes in item.tags or item.tags.get("elbv2.k8s.aws/cluster") == self.spec.name
            return isinstance(item, Balancer) and item.type != "classic" and (item.managed or cluster)
        return item.managed

    def _details(self, select: Callable[[Any], bool]) -> list[Callable[[], None]]:
        def read(key: tuple[str, str], fetch: Callable[[], Any]) -> None:
            self.details[key] = fetch()

        items = filter(select, [*self._all("balancers"), *self._all("target_groups")])
        reads = {key: fetch for item in items for key, fetch in details(self.aws, item).items()}
        return [partial(read, key, fetch) for key, fetch in reads.items() if key not in self.details]

    def _details_of(self, id_: str) -> Json:
        return {name: self.details[id_, name] for name in ("attributes", "listeners") if (id_, name) in self.details}

    def _recorded(self) -> bool:
        holders = [*self._all("vpcs"), *self._all("groups")]
        return any(holder.managed and self.spec.tags.key(ENDPOINT_TAG) in holder.tags for holder in holders)

    def _find(
        self, name: str, filters: Mapping[str, Iterable[str]], keep: Callable[[Any], bool] | None = None
    ) -> Callable[[], None]:
        def read() -> None:
            listing = _LISTINGS[name]
            items = self.aws.find(listing.operation, listing.key, dict(filters))
            self._keep(name, filter(keep, (listing.parse(item, self.spec.tags) for item in items)))

        return read

    def _tag(self, name: str, items: list[Any]) -> None:
        current = with_tags(self.aws, self.spec.tags, items)
        for gone in {item.id for item in items} - {item.id for item in current}:
            self.found[name].pop(gone, None)
        self._keep(name, current)

    def _read_zones(self) -> None:
        zones = self.aws.listing("ec2", "describe_availability_zones", "AvailabilityZones")
        self.zones = {zone["ZoneName"]: Zone.parse(zone) for zone in zones}

    def _read_attribute(self, vpc_id: str, name: str) -> None:
        reply = self.aws.call("ec2", "describe_vpc_attribute", VpcId=vpc_id, Attribute=f"enable{name}")
        self.attributes[f"Enable{name}"] = reply[f"Enable{name}"]["Value"]

    def _read_occupants(self, homes: list[str]) -> None:
        self.occupants = read_occupants(self.aws, self.spec.tags, homes)

    def _keep(self, name: str, items: Iterable[Tagged]) -> None:
        self.found[name].update({item.id: item for item in items})

    def _all(self, name: str) -> list[Any]:
        return list(self.found[name].values())

    @staticmethod
    def _round(reads: Iterable[Callable[[], None]]) -> None:
        gather(dict(enumerate(reads)))
