"""What the kinds share while planning: the input, the snapshot, and the network as it will be."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..._engine.errors import Failure
from ..._engine.plan import Change, Condition, Plan, Ref, Value
from ..observe.network import Subnet, Tagged, Vpc, Zone
from ..observe.snapshot import Snapshot
from ..spec.cluster import Spec

T = TypeVar("T", bound=Tagged)

ANYWHERE_V4 = "0.0.0.0/0"
ANYWHERE_V6 = "::/0"


@dataclass
class PlannedVpc:
    id: Value = ""
    found: Vpc | None = None
    cidrs: Sequence[str] = ()
    ipv6_cidr: Value | None = None
    # The change that adds a secondary block, by block.
    new_blocks: dict[str, Change] = field(default_factory=dict)
    internet_gateway: Value | None = None
    # What must finish before the internet gateway carries traffic.
    attaching: Sequence[Change] = ()
    egress_gateway: Value | None = None

    @property
    def managed(self) -> bool:
        return self.found is None or self.found.managed


@dataclass
class PlannedSubnet:
    name: str
    zone: str
    cidr: str | None
    public: bool
    pods: bool
    found: Subnet | None
    id: Value = ""
    ipv6: bool = False
    # What must finish before the subnet is as planned.
    changes: Sequence[Change] = ()

    @property
    def managed(self) -> bool:
        return self.found is None or self.found.managed


@dataclass
class PlannedGateway:
    id: Value
    # The wait for it to become available.
    ready: Sequence[Change] = ()


@dataclass
class Site:
    """Each kind reads what earlier kinds left here, and adds its own."""

    spec: Spec
    cloud: Snapshot
    plan: Plan
    vpc: PlannedVpc = field(default_factory=PlannedVpc)
    subnets: list[PlannedSubnet] = field(default_factory=list)
    # The NAT gateway that serves each zone's private subnets.
    gateways: dict[str, PlannedGateway] = field(default_factory=dict)
    egress_ips: list[Value] = field(default_factory=list)
    groups: dict[str, Value] = field(default_factory=dict)
    target_groups: set[Value] = field(default_factory=set)
    # Changes that admit traffic which later changes will send.
    admissions: list[Change] = field(default_factory=list)
    condition: Condition = Condition(False, "Missing", "")  # noqa: RUF009 (a named tuple is immutable)

    @property
    def writes(self) -> bool:
        """Whether this module writes the part being planned. If not, its drift is none of its business."""
        return self.plan.part in self.spec.parts

    def here(self, resources: Iterable[T]) -> list[T]:
        return [resource for resource in resources if resource.vpc_id == self.vpc.id]

    def ours(self, resources: Iterable[T]) -> list[T]:
        return [resource for resource in self.here(resources) if resource.managed]

    def zone(self, name: str) -> Zone:
        return self.cloud.zones.get(name, Zone())

    def report(self, status: bool, reason: str, message: str) -> None:
        self.condition = Condition(status, reason, message)


def known(value: Value | None) -> str | None:
    """An id for the facts: null until the resource exists."""
    return None if isinstance(value, Ref) else value or None


def only(what: str, matches: Sequence[T]) -> T | None:
    if len(matches) > 1:
        raise Failure(
            f"Wanted one {what}, found {len(matches)}: {', '.join(match.id for match in matches)}. Two runs may have "
            "overlapped. Delete the unused ones, or remove the cluster with state absent, which removes them all."
        )
    return matches[0] if matches else None


def immutable(label: str, name: str, found: object, wanted: object, remedy: str) -> None:
    if wanted is not None and found != wanted:
        raise Failure(f"The {name} of {label} cannot change in place: it is {found}, and {wanted} is wanted. {remedy}")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
