"""The cluster's security groups. Groups come first and their rules after, since they refer to each other."""

from __future__ import annotations

from ...._engine.errors import Failure
from ...._engine.plan import Exemption, Ref
from ... import names
from ...observe.network import Group
from ...options import GROUP_ROLES
from ...steps import create_tagged, ec2
from ...tags import on_create
from .. import kubernetes
from ..site import Site, count, known
from . import permissions
from .rules import KIND, Rules, ledger_entries


def plan(site: Site) -> None:
    found = {role: _find(site, role) for role in _roles(site)}
    for role, group in found.items():
        if group:
            site.groups[role] = group.id
        elif site.spec.parts:
            site.groups[role] = _create(site, role)
    if site.writes:
        ours = {names.security_group(site.spec.name, role) for role in GROUP_ROLES}
        doomed = [g for g in site.ours(site.cloud.groups) if g.name in ours and g.id not in site.groups.values()]
        for role, group in found.items():
            if role in site.spec.groups.overrides:
                _warn_of_rules(site, role)
            else:
                _reconcile(site, role, group, [group.id for group in doomed])
        _delete(site, doomed)
    site.plan.facts["security_groups"] = {
        role: {
            "id": known(site.groups[role]),
            "name": group.name if group else names.security_group(site.spec.name, role),
            "managed": group is None or group.managed,
        }
        for role, group in found.items()
        if role in site.groups
    }
    if any(found.values()):
        site.report(True, "Available", f"{count(len(site.groups), 'security group')}.")
    else:
        site.report(False, "Missing", "The cluster has no security groups.")


def _roles(site: Site) -> list[str]:
    return site.spec.groups.roles if site.spec.parts else list(GROUP_ROLES)


def _find(site: Site, role: str) -> Group | None:
    here = site.here(site.cloud.groups)
    if override := site.spec.groups.overrides.get(role):
        if group := next((group for group in here if group.id == override), None):
            return group
        raise Failure(
            f"security_groups.overrides.{role}: {override!r} is not in the cluster's VPC "
            f"({known(site.vpc.id) or 'yet to be created'}). Give a group of that VPC, or set vpc.id."
        )
    name = names.security_group(site.spec.name, role)
    group = next((group for group in here if group.name.lower() == name.lower()), None)
    if group and not group.managed and site.writes:
        raise Failure(
            f"Wanted to create the security group {name}, found {group.id} of that name without this "
            "cluster's owner tag. "
            f"To borrow it, set security_groups.overrides.{role} to {group.id}."
        )
    return group if group and group.managed else None


def _tags(site: Site, role: str, recorded: list[str]) -> dict[str, str]:
    scheme = site.spec.tags
    # The cloud controller wants exactly one of an instance's groups to carry the cluster tag.
    fixed = {scheme.kubernetes: "owned"} if role == "lb" else {}
    fixed |= scheme.ledger("rules").record(recorded)
    return scheme.wanted(names.security_group(scheme.cluster, role), names.group_role(role), fixed)


def _create(site: Site, role: str) -> Ref:
    name = names.security_group(site.spec.name, role)
    tags = _tags(site, role, ledger_entries(site, role))
    step = create_tagged(
        "create_security_group",
        "SecurityGroup",
        "GroupId",
        {"VpcId": "VpcId", "GroupName": "GroupName"},
        VpcId=site.vpc.id,
        GroupName=name,
        Description=f"Kubernetes cluster {site.spec.name}: {names.group_role(role)}",
        TagSpecifications=on_create("security-group", tags),
    )
    return Ref(site.plan.create("security_group", name, {"vpc_id": site.vpc.id, "tags": tags}, [step]))


def _reconcile(site: Site, role: str, found: Group | None, doomed: list[str]) -> None:
    name, scheme = names.security_group(site.spec.name, role), site.spec.tags
    rules = Rules(site, role, found, doomed)
    tagging = []
    if found:
        edits = scheme.edits(
            found.id, found.tags, _tags(site, role, rules.recorded), scheme.ledger("rules").keys_in(found.tags)
        )
        tagging = site.plan.update("security_group", name, found, edits)
    rules.plan(name, site.groups[role], tagging)


def _warn_of_rules(site: Site, role: str) -> None:
    groups = site.spec.groups
    own_options = {"node": groups.node_port_cidrs, "bastion": groups.bastion_allowed_cidrs}
    narrowed = role == "apiserver_lb" and groups.api_allowed_cidrs != ("0.0.0.0/0",)
    if groups.rules.get(role) or own_options.get(role) or narrowed:
        site.plan.warnings.append(
            f"The {role} group {site.groups[role]} is borrowed, so the rules given for it are not applied."
        )


def _delete(site: Site, doomed: list[Group]) -> None:
    """AWS refuses to delete a group that another's rule refers to, so such rules go first."""
    ids = {group.id for group in doomed}
    leftovers = {group.id for group in doomed if not group.managed}
    for group in site.cloud.groups:
        # In a group that stays, only the rules that Kubernetes added are ours to take.
        sources = (ids if group in doomed else leftovers) - {group.id}
        ingress, egress = (
            [rule for rule in rules if rule.source in sources] for rules in (group.ingress, group.egress)
        )
        steps = [
            permissions.step(f"revoke_security_group_{way}", group.id, rules)
            for way, rules in (("ingress", ingress), ("egress", egress))
            if rules
        ]
        if steps:
            site.plan.delete(
                KIND,
                group.name,
                group,
                permissions.shown(site, [*ingress, *egress]),
                steps,
                awaits=[],
                frees=[group.id, *(rule.source for rule in [*ingress, *egress])],
                exemption=None if group.managed else Exemption.KUBERNETES_LEFTOVER,
            )
    for group in doomed:
        steps = [ec2("delete_security_group", GroupId=group.id)]
        before = {"description": group.description}
        site.plan.delete(
            "security_group",
            group.name,
            group,
            before,
            steps,
            frees=[group.vpc_id],
            exemption=kubernetes.exemption(site, group),
        )


def remove(site: Site) -> None:
    doomed = [group for group in site.cloud.groups if group.managed or kubernetes.exemption(site, group)]
    _delete(site, doomed)
