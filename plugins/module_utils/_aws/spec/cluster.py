"""Everything that the user asked for, validated. Nothing read from the cloud is ever written here."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.plan import Json
from .. import options
from ..tags import Scheme
from . import values
from .balancers import BalancerSpec, parse_balancers
from .groups import GroupsSpec, parse_groups
from .network import LayoutSpec, NatSpec, RouteSpec, VpcSpec, parse_layout, parse_nat, parse_routes, parse_vpc


@dataclass(frozen=True)
class Spec:
    """`parts` are those that this module writes. A prerequisite that is None is taken as the cloud has it."""

    parts: frozenset[str]
    absent: bool
    tags: Scheme
    vpc: VpcSpec
    layout: LayoutSpec | None
    nat: NatSpec | None
    routes: tuple[RouteSpec, ...]
    groups: GroupsSpec
    balancers: tuple[BalancerSpec, ...]
    # The names of the options that were given.
    given: frozenset[str]

    @property
    def name(self) -> str:
        return self.tags.cluster

    @property
    def subnet_ids(self) -> list[str]:
        """Every subnet that the input names by id."""
        listed = [subnet.id for subnet in self.layout.subnets if subnet.id] if self.layout else []
        placed = [subnet for balancer in self.balancers for subnet in balancer.subnets if subnet.startswith("subnet-")]
        return list(dict.fromkeys([*listed, *placed, *(self.nat.subnets if self.nat else ())]))


def parse(params: Json, parts: frozenset[str]) -> Spec:
    wanted = "up to 63 letters, digits, dots, underscores and hyphens, starting and ending with a letter or digit"
    name = values.matching("cluster_name", params["cluster_name"], r"(?!_)\w([\w.-]{0,61}\w)?(?<!_)", wanted)
    wanted = "up to 54 letters, digits and ._/- that are not kubernetes.io"
    prefix = values.matching(
        "tag_prefix", params["tag_prefix"].rstrip("/"), r"(?!kubernetes\.io$)[\w./-]{1,54}", wanted
    )
    reserved = (f"{prefix}/", f"kubernetes.io/cluster/{name}")
    scheme = Scheme(name, prefix, values.tags("tags", params.get("tags"), reserved))

    def section(option: str) -> Json:
        return options.with_defaults(options.NETWORK[option], params.get(option))

    return Spec(
        parts=parts,
        absent=params.get("state") == "absent",
        tags=scheme,
        vpc=parse_vpc(section("vpc")),
        layout=parse_layout(params, scheme) or (LayoutSpec() if "subnets" in parts else None),
        nat=parse_nat(section("nat")) if params.get("nat") or "nat_gateways" in parts else None,
        routes=parse_routes(params.get("routes")),
        groups=parse_groups(section("security_groups")),
        balancers=parse_balancers(params, name),
        given=frozenset(option for option, value in params.items() if value is not None),
    )
