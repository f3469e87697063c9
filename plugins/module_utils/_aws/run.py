"""What the AWS modules run."""

from __future__ import annotations

from collections.abc import Callable, Collection

from .._engine.deadline import Deadline
from .._engine.graph import Mode
from .._engine.plan import Json
from .._engine.reconcile import Outcome, not_applicable, reconcile
from .client import Aws
from .cluster import Cluster
from .kinds import members
from .kinds.registry import ALL
from .spec import values
from .spec.balancers import balancer_name
from .spec.cluster import parse
from .tags import digest


def _deadline(params: Json) -> Deadline:
    return Deadline(values.within("wait_timeout", params["wait_timeout"], 1, 86400))


def network(parts: Collection[str]) -> Callable[[Json, bool], Outcome]:
    """The engine over some parts of a cluster's network."""

    def run(params: Json, check_mode: bool) -> Outcome:
        spec = parse(params, frozenset(parts))
        mode = Mode(
            spec.parts,
            check=check_mode,
            wait=params.get("wait", True),
            prune=params.get("prune", True),
            absent=spec.absent,
            allow=frozenset(params.get("allow") or ()),
            approved_plan=(params.get("approved_plan") or "").lower(),
        )
        deadline = _deadline(params)
        aws = Aws(params, deadline)
        outcome = reconcile(Cluster(aws, spec), mode, deadline)
        if spec.parts == ALL:
            outcome.result["cluster_key"] = digest(f"{aws.origin} {spec.tags.owner}", 16)
        return outcome

    return run


def info(params: Json, _check_mode: bool) -> Outcome:
    outcome = network(())(params, True)
    for key in ("changes", "plan_checksum", "applied", "converged", "modules_with_work"):
        del outcome.result[key]
    return outcome


def membership(params: Json, check_mode: bool) -> Outcome:
    if not params["name"] or params["type"] == "none":
        return not_applicable(members.CONDITION, "There is no load balancer to register with.", members=[])
    name = balancer_name("name", params["name"])
    ids = values.resource_ids("instances", values.at_most("instances", params["instances"], 200), "i")
    absent, deadline = params["state"] == "absent", _deadline(params)
    target = members.Members(Aws(params, deadline), name, params["type"], ids, absent)
    return reconcile(target, Mode(frozenset([members.PART]), check=check_mode, absent=absent), deadline)
