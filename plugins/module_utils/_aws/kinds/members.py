"""The instances behind a load balancer, managed or borrowed. Instances that are not listed are left alone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from ..._engine.apply import gather
from ..._engine.errors import Failure, Pending
from ..._engine.plan import Change, Condition, Exemption, Json, Plan
from ..client import Aws
from ..observe.balancers import Balancer, TargetGroup, list_balancers, list_target_groups
from ..steps import call

PART = "load_balancer_member"
CONDITION = "LoadBalancerMembersReady"


@dataclass
class Members:
    session: Aws
    name: str
    type: str | None
    instance_ids: tuple[str, ...]
    absent: bool

    @property
    def subject(self) -> str:
        return f"{self.session.region} {self.name}"

    def survey(self) -> Plan:
        plan = Plan(facts={"members": []}, part=PART)
        reads = {
            "classic": partial(list_balancers, self.session, "elb", LoadBalancerNames=[self.name]),
            "nlb": partial(list_balancers, self.session, "elbv2", Names=[self.name]),
        }
        found = [
            b
            for listed in gather({k: read for k, read in reads.items() if self.type in (None, k)}).values()
            for b in listed
        ]
        plan.conditions[PART] = (
            CONDITION,
            Condition(True, "Available", f"The listed instances are as wanted in {self.name}."),
        )
        try:
            if len(found) > 1:
                raise Failure(f"Two load balancers are named {self.name!r}, a classic one and another. Set type.")
            if found:
                self._plan(plan, found[0])
            elif not self.absent:
                raise Pending(
                    f"The load balancer {self.name!r} does not exist in {self.session.region}. Create it, or "
                    "check the name."
                )
        except Failure as refusal:
            plan.refusal = refusal
            plan.conditions[PART] = CONDITION, Condition(False, "Missing", str(refusal))
        return plan

    def _plan(self, plan: Plan, balancer: Balancer) -> None:
        # For each pool, the instances in it with the ports that they are registered on.
        pools: list[tuple[Balancer | TargetGroup, list[Json]]]
        if balancer.type == "classic":
            pools = [(balancer, [{"Id": id_} for id_ in sorted(balancer.instance_ids)])]
        else:
            groups = [
                g for g in list_target_groups(self.session, LoadBalancerArn=balancer.id) if g.target_type == "instance"
            ]
            if not groups and not self.absent:
                raise Failure(
                    f"The load balancer {self.name!r} has no target group for instances. Give it a listener with one."
                )
            pools = list(zip(groups, gather({g.id: partial(self._targets, g) for g in groups}).values(), strict=True))
        for pool, targets in pools:
            present = {target["Id"] for target in targets}
            ids = [id_ for id_ in self.instance_ids if (id_ in present) == self.absent]
            if not ids:
                continue
            if isinstance(pool, Balancer):
                operation = (
                    "deregister_instances_from_load_balancer"
                    if self.absent
                    else "register_instances_with_load_balancer"
                )
                step = call("elb", operation, LoadBalancerName=pool.id, Instances=[{"InstanceId": id_} for id_ in ids])
            elif self.absent:
                step = call(
                    "elbv2",
                    "deregister_targets",
                    TargetGroupArn=pool.id,
                    Targets=[t for t in targets if t["Id"] in ids],
                )
            else:
                step = call("elbv2", "register_targets", TargetGroupArn=pool.id, Targets=[{"Id": id_} for id_ in ids])
            shown = {"before" if self.absent else "after": {"instances": ids}}
            action = "delete" if self.absent else "create"
            plan.add(
                Change(
                    action,
                    PART,
                    pool.name,
                    [step],
                    pool,
                    exemption=Exemption.MEMBERSHIP,
                    before=shown.get("before"),
                    after=shown.get("after"),
                )
            )
        plan.facts["members"] = sorted({target["Id"] for _pool, targets in pools for target in targets})

    def _targets(self, group: TargetGroup) -> list[Json]:
        found = self.session.listing(
            "elbv2", "describe_target_health", "TargetHealthDescriptions", TargetGroupArn=group.id
        )
        # One that is draining has been deregistered already.
        return [item["Target"] for item in found if item["TargetHealth"]["State"] != "draining"]

    def preflight(self, changes: Collection[Change]) -> list[str]:
        joining = {id_ for change in changes if change.after for id_ in change.after["instances"]}
        reservations = self.session.find("describe_instances", "Reservations", {"instance-id": sorted(joining)})
        instances = {i["InstanceId"]: i for reservation in reservations for i in reservation["Instances"]}
        for change in changes:
            if change.after and isinstance(change.target, Balancer | TargetGroup):
                for id_ in change.after["instances"]:
                    self._check_can_join(id_, instances.get(id_), change.target)
        return []

    def _check_can_join(self, id_: str, instance: Json | None, pool: Balancer | TargetGroup) -> None:
        if not instance or (state := instance["State"]["Name"]) in ("shutting-down", "terminated"):
            raise Failure(f"instances: {id_!r} does not exist in {self.session.region}. Check the id.")
        if instance.get("VpcId") != pool.vpc_id:
            raise Failure(f"instances: {id_!r} is in {instance.get('VpcId')}, but {self.name} is in {pool.vpc_id}.")
        if isinstance(pool, TargetGroup) and state in ("stopping", "stopped"):
            raise Failure(f"instances: {id_!r} is {state}, and the NLB {self.name} takes only running ones. Start it.")
