"""The parts of a network, in the order in which they are planned. Each but the last has a module of its name."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from . import kubernetes, vpc
from .balancers import plan as balancers
from .groups import plan as groups
from .nat import plan as nat
from .routing import tables
from .site import Site
from .subnets import plan as subnets


class Part(NamedTuple):
    name: str
    plan: Callable[[Site], None] | None
    remove: Callable[[Site], None]
    condition: str = ""
    # The other parts that its module must plan: those it builds on, and those whose changes its deletions wait for.
    involves: tuple[str, ...] = ()
    # The snapshot's fields that it reads, and the facts that it returns.
    reads: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()


PARTS = (
    Part("vpc", vpc.plan, vpc.remove, "VpcReady", (), ("vpcs", "vpc_attributes", "internet_gateways"), ("vpc",)),
    Part(
        "subnets",
        subnets.plan,
        subnets.remove,
        "SubnetsReady",
        ("vpc",),
        ("zones", "subnets", "route_tables"),
        ("subnets",),
    ),
    Part(
        "nat_gateways",
        nat.plan,
        nat.remove,
        "NatGatewaysReady",
        ("vpc", "subnets", "route_tables"),
        ("addresses", "nat_gateways"),
        ("nat_gateways", "nat_gateway_ips"),
    ),
    Part(
        "security_groups",
        groups.plan,
        groups.remove,
        "SecurityGroupsReady",
        ("vpc", "subnets", "nat_gateways", "route_tables"),
        ("groups",),
        ("security_groups",),
    ),
    Part(
        "route_tables",
        tables.plan,
        tables.remove,
        "RouteTablesReady",
        ("vpc", "subnets", "nat_gateways"),
        ("endpoints",),
        ("route_tables",),
    ),
    Part(
        "load_balancer",
        balancers.plan,
        balancers.remove,
        "LoadBalancerReady",
        ("vpc", "subnets", "security_groups"),
        ("balancers",),
        ("load_balancer", "secondary_load_balancer", "control_plane_endpoint"),
    ),
    Part("kubernetes", None, kubernetes.remove),
)
ALL = frozenset(part.name for part in PARTS)
