"""The control plane's endpoint, recorded in a tag on something of ours.

Without it, a load balancer that someone deleted would look like one that is yet to be built.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...._engine.plan import Change, Edit, Ref, Risk, Value
from ...observe.network import Tagged
from ...observe.snapshot import ENDPOINT_TAG
from ...tags import retag_ec2
from ..site import Site

KIND = "endpoint_record"


def _holders(site: Site) -> list[Tagged]:
    key = site.spec.tags.key(ENDPOINT_TAG)
    return [holder for holder in [*site.cloud.groups, *site.cloud.vpcs] if holder.managed and key in holder.tags]


def recorded(site: Site) -> str | None:
    return next((holder.tags[site.spec.tags.key(ENDPOINT_TAG)] for holder in _holders(site)), None)


def write(site: Site, dns_name: Value, risk: Risk | None) -> None:
    key = site.spec.tags.key(ENDPOINT_TAG)
    ours = {resource.id: resource for resource in [*site.cloud.groups, *site.cloud.vpcs] if resource.managed}
    # The first managed group, or else the VPC. With neither, there is nowhere to keep it.
    coming = site.groups.values() if "security_groups" in site.spec.parts else [site.groups["apiserver_lb"]]
    candidates = [*site.groups.values(), site.vpc.id]
    places = [id_ for id_ in candidates if (id_ in coming if isinstance(id_, Ref) else id_ in ours)]
    holder = next((holder for holder in _holders(site) if holder.id in places), None)
    if holder:
        steps = retag_ec2(holder.id, {key: dns_name}, [])
        edits = [Edit("dns_name", holder.tags[key], dns_name, steps)] if holder.tags[key] != dns_name else []
        site.plan.update(KIND, site.spec.name, holder, edits, risk=risk)
    elif places:
        target = ours[places[0]] if isinstance(places[0], str) else None
        steps = retag_ec2(places[0], {key: dns_name}, [])
        site.plan.create(
            KIND, site.spec.name, {"dns_name": dns_name}, steps, target=target, parent=places[0], risk=risk
        )


def erase(site: Site, needs: Sequence[Change], risk: Risk | None) -> None:
    key = site.spec.tags.key(ENDPOINT_TAG)
    for holder in _holders(site):
        steps = retag_ec2(holder.id, {}, [key])
        site.plan.delete(
            KIND, site.spec.name, holder, {"dns_name": holder.tags[key]}, steps, needs=needs, awaits=[], risk=risk
        )
