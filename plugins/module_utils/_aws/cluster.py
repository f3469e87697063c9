"""A cluster's network on AWS, as the engine sees it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._engine.errors import Failure
from .._engine.plan import Change, Condition, Plan
from . import blockers, preflight
from .client import Aws
from .kinds.registry import PARTS, Part
from .kinds.site import Site
from .observe.occupants import read_occupants
from .observe.snapshot import EVERYTHING, Snapshot, observe
from .spec.cluster import Spec, parse


class Cluster:
    def __init__(self, session: Aws, spec: Spec) -> None:
        self.session, self.spec = session, spec
        self.subject = f"{session.region} {spec.tags.owner}"
        # A module that writes nothing reports on every part.
        self.reported = [part for part in PARTS if part.name in spec.parts or not spec.parts]
        needed = {name for part in self.reported for name in (part.name, *part.involves)}
        self.planned = [part for part in PARTS if part.name in needed]

    def survey(self) -> Plan:
        reads = EVERYTHING if self.spec.absent else {name for part in self.planned for name in part.reads}
        self._cloud = cloud = observe(self.session, self.spec, reads)
        if self.spec.absent:
            plan = self._teardown(cloud)
        else:
            try:
                plan = _plan(self.spec, cloud, self.planned)
            except Failure as refusal:
                plan = replace(self._as_found(cloud), refusal=refusal)
        facts = {key: plan.facts[key] for part in self.reported for key in part.facts}
        self._plan = replace(
            plan,
            facts={"cluster_name": self.spec.name, "region": cloud.region, **facts},
            conditions={part.name: plan.conditions[part.name] for part in self.reported if part.condition},
            seen=frozenset(resource.id for resource in cloud.resources),
        )
        return self._plan

    def _as_found(self, cloud: Snapshot) -> Plan:
        """The facts of a network that is going, or that the input does not fit."""
        bare = parse({"cluster_name": self.spec.name, "tag_prefix": self.spec.tags.prefix}, frozenset())
        homes = {
            resource.id if resource in cloud.vpcs else resource.vpc_id
            for resource in cloud.resources
            if resource.managed
        }
        try:
            plan = _plan(
                bare, replace(cloud, vpcs=[vpc for vpc in cloud.vpcs if vpc.id in homes] or cloud.vpcs), self.planned
            )
        except Failure:  # Duplicates: there is no one network to describe.
            plan = _plan(bare, Snapshot(cloud.region, cloud.zones), self.planned)
        return Plan(facts=plan.facts, conditions=plan.conditions)

    def _teardown(self, cloud: Snapshot) -> Plan:
        plan = self._as_found(cloud)
        site = Site(self.spec, cloud, plan)
        for part in PARTS:
            plan.part = part.name
            part.remove(site)
            left = any(change.part == part.name and not change.best_effort for change in plan.changes)
            state = (
                Condition(False, "Present", "It is yet to be removed.")
                if left
                else Condition(False, "Absent", "The state is absent.")
            )
            plan.conditions[part.name] = part.condition, state
        if "kubernetes" in self.spec.parts:
            _keep_a_trace(plan.changes)
        return plan

    def preflight(self, changes: Collection[Change]) -> list[str]:
        cloud, spec = self._cloud, self.spec
        if doomed := blockers.doomed_by(changes):
            occupants = cloud.occupants
            if not occupants and any(id_.startswith(("subnet-", "sg-")) for id_ in doomed):
                occupants = read_occupants(self.session, spec.tags, [vpc.id for vpc in cloud.vpcs])
            blockers.check(cloud, occupants, changes, self._plan.changes)
        named = {route.target for route in spec.routes}
        named |= {source for rules in spec.groups.rules.values() for rule in rules for source in rule.sources}
        preflight.check_ids(self.session, named, changes)
        return preflight.address_shortage(self.session, changes)


def _plan(spec: Spec, cloud: Snapshot, parts: Sequence[Part]) -> Plan:
    """Pure: the same input and snapshot give the same plan."""
    plan = Plan()
    site = Site(spec, cloud, plan)
    for part in parts:
        if part.plan:
            plan.part = part.name
            part.plan(site)
            plan.conditions[part.name] = part.condition, site.condition
    return plan


def _keep_a_trace(changes: list[Change]) -> None:
    """In a borrowed VPC, only what we own shows a later run where the cluster was. So some of it goes last."""
    if any(change.kind == "vpc" for change in changes):
        return
    not_ours = [change for change in changes if change.exemption]
    for kind in ("security_group", "subnet", "load_balancer"):
        if last := [c for c in changes if c.kind == kind and c.action == "delete" and not c.exemption]:
            for change in last:
                change.needs = [*change.needs, *not_ours]
            return
