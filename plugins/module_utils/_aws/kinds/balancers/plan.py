"""The control plane's load balancers: which exist, which go, and what that means for the endpoint."""

from __future__ import annotations

from collections.abc import Sequence

from ...._engine.plan import Change, Json, Risk, Value
from ...names import API_SERVER_PORT
from ...observe.balancers import Balancer
from ...spec.balancers import BalancerSpec
from .. import kubernetes
from ..site import Site
from . import classic, common, network, record, target_groups
from .match import match
from .placement import place


def plan(site: Site) -> None:
    if not site.writes:
        _discover(site)
        return
    primary = site.spec.balancers[0]
    matched = match(site)
    # A scheme cannot change in place, and the name must be free before it is used again.
    replaced = [found for wanted, found in matched.items() if found and found.managed and found.scheme != wanted.scheme]
    kept = {wanted: found for wanted, found in matched.items() if found and found not in replaced}
    old, current = record.recorded(site), kept.get(primary)
    old_exists = any(balancer.dns_name == old for balancer in site.cloud.balancers or ())
    risk = _endpoint_risk(old, old_exists) if old and (not current or current.dns_name != old) else None
    serving: list[Change] = []
    dns_name: Value | None = None
    name: Value
    for wanted, found in matched.items():
        if wanted in kept:
            name, changes = kept[wanted].dns_name, _keep(site, wanted, kept[wanted])
        else:
            build = classic.build if wanted.type == "classic" else network.build
            awaits = [found.id] if found else []
            name, changes = build(
                site, wanted, place(site, wanted, None), awaits=awaits, risk=risk if wanted is primary else None
            )
        serving += changes
        dns_name = name if wanted is primary else dns_name
    gone = [
        _delete(site, found, [] if found in replaced else serving)
        for found in site.ours(site.cloud.balancers or ())
        if found not in kept.values()
    ]
    gone += [
        target_groups.delete(site, g) for g in site.ours(site.cloud.target_groups) if g.id not in site.target_groups
    ]
    if dns_name:
        record.write(site, dns_name, risk)
    else:  # With type none the record is what makes a run look at ELB, so it goes last.
        record.erase(site, gone, risk)
    # Until the record moves, the endpoint is still the old one.
    _report(site, _as_recorded(site) if risk and old_exists else _as_wanted(site, matched))


def _endpoint_risk(old: str, exists: bool) -> Risk:
    cause = "" if exists else " Its load balancer has been deleted, and a new one gets a new name."
    return Risk(
        "change_endpoint",
        f"The control plane's DNS name would no longer be {old}, which kubeconfigs and certificates hold.{cause}",
    )


def _keep(site: Site, wanted: BalancerSpec, found: Balancer) -> list[Change]:
    if not found.managed:
        site.plan.warnings += [
            f"The borrowed load balancer {found.name} {flaw}." for flaw in _flaws(site, wanted, found)
        ]
        return []
    repair = classic.repair if found.type == "classic" else network.repair
    return repair(site, wanted, found, place(site, wanted, found))


def _flaws(site: Site, wanted: BalancerSpec, found: Balancer) -> list[str]:
    """Why a load balancer that we may not change cannot serve the cluster."""
    if found.vpc_id != site.vpc.id:
        return [f"is in {found.vpc_id}, not in the cluster's VPC, so it cannot reach the control plane"]
    flaws = []
    if found.scheme != wanted.scheme:
        flaws.append(f"is {found.scheme}, not {wanted.scheme}")
    for listener in wanted.listeners:
        ports = _target_ports(site, found).get(listener.port)
        if ports is None:
            flaws.append(f"has no listener on port {listener.port}")
        elif listener.target_port not in ports:
            flaws.append(f"does not send port {listener.port} to port {listener.target_port} of the instances")
    zones = {subnet.zone for subnet in site.subnets if not subnet.public and site.zone(subnet.zone).ordinary}
    if uncovered := sorted(zones.difference(_zones(site, found))):
        flaws.append(f"has no subnet in {', '.join(uncovered)}, so it cannot reach instances there")
    if (
        found.group_ids
        and site.groups["apiserver_lb"] not in found.group_ids
        and "controlplane" not in site.spec.groups.overrides
    ):
        admitted = {source for rule in site.spec.groups.rules.get("controlplane", ()) for source in rule.sources}
        if not admitted & found.group_ids:
            flaws.append(
                "lacks the apiserver_lb group, which is the one that the control plane admits. "
                f"Set security_groups.overrides.apiserver_lb to {min(found.group_ids)}"
            )
    return flaws


def _target_ports(site: Site, found: Balancer) -> dict[int, set[int]]:
    if found.type == "classic":
        return {listener.port: {int(listener.target.partition(":")[2])} for listener in found.listeners}
    return {
        one.port: {g.port for g in site.cloud.target_groups if g.id in one.target.split()} for one in found.listeners
    }


def _zones(site: Site, found: Balancer) -> list[str]:
    return sorted(subnet.zone for subnet in site.cloud.subnets if subnet.id in found.subnet_ids)


def _delete(site: Site, found: Balancer, needs: Sequence[Change]) -> Change:
    risk = Risk(
        "change_endpoint",
        f"The load balancer {found.name} would be deleted, and {found.dns_name} would stop answering.",
    )
    delete = classic.delete if found.type == "classic" else network.delete
    return delete(site, found, needs=needs, risk=risk, exemption=kubernetes.exemption(site, found))


def remove(site: Site) -> None:
    for found in site.cloud.balancers or ():
        if found.managed or kubernetes.exemption(site, found):
            _delete(site, found, [])
    for group in site.cloud.target_groups:
        if group.managed or kubernetes.exemption(site, group):
            target_groups.delete(site, group, frees=[group.vpc_id], exemption=kubernetes.exemption(site, group))
    if "security_groups" not in site.spec.parts:  # Otherwise the record goes with its holder.
        record.erase(site, [], None)


def _discover(site: Site) -> None:
    if "load_balancer" in site.spec.given:
        _report(site, _as_wanted(site, match(site)))
        return
    pairs = _as_recorded(site)
    _report(site, pairs)
    if not pairs[0][1] and not record.recorded(site) and site.vpc.found:
        site.report(True, "NotApplicable", "The cluster has no load balancer of its own, and none is recorded.")


def _as_wanted(site: Site, matched: dict[BalancerSpec, Balancer | None]) -> list[tuple[BalancerSpec, Balancer | None]]:
    return [(wanted, matched.get(wanted)) for wanted in site.spec.balancers]


def _as_recorded(site: Site) -> list[tuple[BalancerSpec, Balancer | None]]:
    """The load balancers that exist, whatever is wanted. The record says which is the primary."""
    primary, old = site.spec.balancers[0], record.recorded(site)
    found = [balancer for balancer in site.cloud.balancers or () if balancer.dns_name == old]
    if found or not old:
        others = [balancer for balancer in site.ours(site.cloud.balancers or ()) if balancer not in found]
        found += sorted(others, key=lambda balancer: balancer.name != primary.name)
    return [(primary, balancer) for balancer in found[:2]] or [(primary, None)]


def _facts(site: Site, wanted: BalancerSpec, found: Balancer | None) -> Json | None:
    if found:
        return {"name": found.name, **common.summary(found), "managed": found.managed, "zones": _zones(site, found)}
    if wanted.type == "none" or not site.writes:
        return None
    return {
        "name": wanted.name,
        "type": wanted.type,
        "scheme": wanted.scheme,
        "dns_name": None,
        "managed": True,
        "zones": [],
    }


def _endpoint(site: Site, wanted: BalancerSpec, found: Balancer | None) -> Json | None:
    if not found:
        return {"host": wanted.endpoint[0], "port": wanted.endpoint[1]} if wanted.endpoint else None
    ports = [port for port, targets in _target_ports(site, found).items() if API_SERVER_PORT in targets]
    return {"host": found.dns_name, "port": wanted.port if wanted.port in ports or not ports else ports[0]}


def _report(site: Site, pairs: list[tuple[BalancerSpec, Balancer | None]]) -> None:
    site.plan.facts.update(
        load_balancer=_facts(site, *pairs[0]),
        secondary_load_balancer=_facts(site, *pairs[1]) if pairs[1:] else None,
        control_plane_endpoint=_endpoint(site, *pairs[0]),
    )
    wanted = [(one, found) for one, found in pairs if one.type != "none"]
    existing = [found for _one, found in wanted if found]
    if not wanted:
        site.report(True, "NotApplicable", "The type is none: the endpoint is managed elsewhere.")
    elif len(existing) < len(wanted):
        site.report(False, "Missing", "A load balancer does not exist.")
    elif slow := next((found for found in existing if not found.state.startswith("active")), None):
        site.report(False, "Failed" if slow.state == "failed" else "Pending", f"{slow.name} is {slow.state}.")
    else:
        site.report(
            True, "Available" if existing[0].managed else "Borrowed", f"The endpoint is {existing[0].dns_name}."
        )
