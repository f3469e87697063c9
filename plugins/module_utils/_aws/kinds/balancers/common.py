"""What both generations of load balancer do alike."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ...._engine.errors import Failure
from ...._engine.plan import OWN_ID, Change, Edit, Json, Step, Value
from ...client import Aws
from ...observe.balancers import Balancer, TargetGroup, list_balancers, read_tags
from ...steps import Outputs, call
from ...tags import Tags, to_aws
from ..gateways import mapped_addresses
from ..groups.rules import LISTENERS
from ..site import Site
from .placement import Placement, moves

KIND = "load_balancer"


def wanted_tags(site: Site, name: str) -> dict[str, str]:
    # ELB is stricter than EC2 about what a tag may hold.
    for text in (text for pair in site.spec.tags.extra.items() for text in pair):
        if not re.fullmatch(r"[\w .:/=+@-]*", text):
            raise Failure(
                f"tags: a load balancer cannot carry {text!r}. Use letters, digits, spaces and _.:/=+-@ only."
            )
    return site.spec.tags.wanted(name, "apiserver")


def retag(service: str, id_: Value, changed: Tags, dropped: list[str]) -> list[Step]:
    where = {"LoadBalancerNames" if service == "elb" else "ResourceArns": [id_]}
    keys = {"Tags": [{"Key": key} for key in dropped]} if service == "elb" else {"TagKeys": dropped}
    steps = [call(service, "remove_tags", **where, **keys)] if dropped else []
    return steps + ([call(service, "add_tags", **where, Tags=to_aws(changed))] if changed else [])


def tag_edits(site: Site, service: str, found: Balancer | TargetGroup, name: str) -> list[Edit]:
    return site.spec.tags.edits(found.id, found.tags, wanted_tags(site, name), retag=partial(retag, service))


def look(service: str, aws: Aws, sent: Json) -> Outputs | None:
    """The load balancer that a create call made. A stranger's of the same name does not count."""
    names = {"LoadBalancerNames": [sent["LoadBalancerName"]]} if service == "elb" else {"Names": [sent["Name"]]}
    for found in list_balancers(aws, service, **names):
        tags = read_tags(aws, service, [found.id]).get(found.id, {})
        if found.scheme == sent.get("Scheme", "internet-facing") and all(
            tags.get(t["Key"]) == t["Value"] for t in sent["Tags"]
        ):
            return {"id": found.id, "dns_name": found.dns_name}
    return None


def subnet_edits(
    site: Site, found: Balancer, placement: Placement, move: Callable[[list[Value], list[Value]], Step]
) -> list[Edit]:
    steps = [move(before, after) for before, after in moves(site, found, placement)]
    return [Edit("subnet_ids", sorted(found.subnet_ids), placement.subnet_ids, steps)] if steps else []


def group_edits(found: Balancer, placement: Placement, service: str, operation: str, key: str) -> list[Edit]:
    if found.group_ids == set(placement.group_ids):
        return []
    step = call(service, operation, **{key: OWN_ID}, SecurityGroups=placement.group_ids)
    return [Edit("security_group_ids", sorted(found.group_ids), placement.group_ids, [step])]


def update(site: Site, found: Balancer, placement: Placement, edits: list[Edit], needs: list[Change]) -> list[Change]:
    left = (found.subnet_ids | found.group_ids).difference(placement.subnet_ids, placement.group_ids)
    needs = [*needs, *placement.needs, *site.admissions]
    return site.plan.update(KIND, found.name, found, edits, needs=needs, frees=[*left, LISTENERS])


def holdings(found: Balancer) -> list[str]:
    return [found.id, found.vpc_id, mapped_addresses(found.vpc_id), *found.subnet_ids, *found.group_ids]


def summary(found: Balancer) -> Json:
    return {"type": found.type, "scheme": found.scheme, "dns_name": found.dns_name}
