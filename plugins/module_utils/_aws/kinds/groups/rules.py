"""Brings one managed group's rules in line, adding before it revokes."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...._engine.errors import Failure
from ...._engine.plan import Change, Edit, Ref, Value
from ...observe.network import Group, Rule
from ...spec.groups import NAT_SOURCE, Traffic
from .. import kubernetes
from ..site import ANYWHERE_V4, Site
from . import permissions
from .wanted import WantedRule, is_standard, rules_for, without_account

KIND = "security_group_rules"
# What a load balancer's changes free: an old port stays admitted until its listener has gone.
LISTENERS = "the load balancers' listeners"


def _purges(site: Site, role: str) -> bool:
    # The cloud controller has the lb group for its own rules.
    return site.spec.groups.purge_rules and role != "lb"


def _entry(traffic: Traffic, spelt: str, description: str) -> str:
    # NAT addresses come and go, so a rule from them is known by its description instead.
    source = f"{spelt} {description}" if spelt == NAT_SOURCE else without_account(spelt)
    return f"{traffic.protocol} {traffic.first} {traffic.last} {source}"


def ledger_entries(site: Site, role: str) -> list[str]:
    """Where other people's rules are kept, a ledger tells the user's extra rules from theirs."""
    extra = () if _purges(site, role) else site.spec.groups.rules.get(role, ())
    return [_entry(rule.traffic, spelt, rule.description) for rule in extra for spelt in rule.sources]


class Rules:
    def __init__(self, site: Site, role: str, found: Group | None, doomed: Collection[str]) -> None:
        self.site, self.role, self.found = site, role, found
        self.purges = _purges(site, role)
        wanted = rules_for(site, role)
        present: dict[tuple[Traffic, Value], Rule] = {rule[:2]: rule for rule in found.ingress} if found else {}
        keys = {rule[:2] for rule in wanted}
        self.missing = [rule for rule in wanted if rule[:2] not in present]
        self.misdescribed = [
            (present[r[:2]], r) for r in wanted if r[:2] in present and present[r[:2]].description != r.description
        ]
        surplus = [rule for key, rule in present.items() if key not in keys]
        self.stale = [rule for rule in surplus if rule.source in doomed or self._is_unwanted(rule)]
        # The ledger names a rule from before it is added until after it is revoked.
        going = [entry for rule in self.stale if (entry := self._recorded_as(rule)) and not self.purges]
        self.recorded = ledger_entries(site, role) + going
        self._check_room(wanted, list(present.values()))

    def _recorded_as(self, rule: Rule) -> str | None:
        spellings = [rule.source, *(role for role, id_ in self.site.groups.items() if id_ == rule.source)]
        spellings += [NAT_SOURCE] if rule.source.endswith("/32") else []
        entries = (_entry(rule.traffic, spelt, rule.description) for spelt in spellings)
        ledger = self.site.spec.tags.ledger("rules")
        return next((entry for entry in entries if self.found and ledger.holds(self.found.tags, entry)), None)

    def _is_unwanted(self, rule: Rule) -> bool:
        if self.purges:
            return not kubernetes.added_rule(self.site, rule)
        standard = self.role != "lb" and is_standard(
            self.role, rule.description, rule.source in self.site.groups.values()
        )
        return standard or self._recorded_as(rule) is not None

    def _check_room(self, wanted: list[WantedRule], present: list[Rule]) -> None:
        limit = self.site.spec.groups.max_rules
        held = [WantedRule(rule.traffic, rule.source, "", rule.source) for rule in present]
        for rules, remedy in (
            (wanted, "Drop some"),
            (held + self.missing, "New rules are added before old ones are revoked, so make the change in two runs"),
        ):
            for family in (4, 6):
                if self.missing and (number := sum(family in rule.families for rule in rules)) > limit:
                    raise Failure(
                        f"The {self.role} security group would hold {number} IPv{family} rules, one for each port and "
                        f"source, and the limit is {limit}. {remedy}, or raise AWS's quota and "
                        "security_groups.max_rules."
                    )

    def plan(self, name: str, group_id: Value, tagging: Sequence[Change]) -> None:
        site, found = self.site, self.found
        # A rule from a gateway whose address is still to be awaited must not hold up the others.
        late = [
            rule
            for rule in self.missing
            if isinstance(rule.source, Ref) and rule.source.change and rule.source.change.action == "wait"
        ]
        added = []
        for rules in ([rule for rule in self.missing if rule not in late], late):
            if rules:
                steps = [permissions.step("authorize_security_group_ingress", group_id, rules)]
                after = permissions.shown(site, rules)
                needs = tagging if not self.purges else ()
                added.append(site.plan.create(KIND, name, after, steps, target=found, parent=group_id, needs=needs))
        if self.role in ("apiserver_lb", "controlplane") and site.writes:
            site.admissions += added
        if found and self.role == "apiserver_lb" and site.writes and self._opens(found):
            site.plan.warnings.append(
                f"The API's group {name} is restricted, and would admit anyone: api_allowed_cidrs has {ANYWHERE_V4}, "
                "which is also what an empty value means. List your ranges to keep it restricted."
            )
        if found and self.misdescribed:
            old, new = zip(*self.misdescribed, strict=True)
            steps = [permissions.step("update_security_group_rule_descriptions_ingress", group_id, new)]
            edit = Edit("rules", permissions.shown(site, old)["rules"], permissions.shown(site, new)["rules"], steps)
            site.plan.update(KIND, name, found, [edit])
        if found and self.stale:
            self._revoke(name, found, [*added, *tagging])

    def _opens(self, found: Group) -> bool:
        # A group with no rules at all is an unfinished build, not a restriction.
        closed = bool(found.ingress) and all(rule.source != ANYWHERE_V4 for rule in found.ingress)
        return closed and any(rule.source == ANYWHERE_V4 for rule in self.missing)

    def _revoke(self, name: str, found: Group, needs: Sequence[Change]) -> None:
        site, sources = self.site, {rule.source for rule in self.stale}
        steps = [permissions.step("revoke_security_group_ingress", found.id, self.stale)]
        steps += site.spec.tags.ledger("rules").rewrite(found.id, self.recorded, ledger_entries(site, self.role))
        # A gateway's address stays admitted for as long as a route leads to it.
        awaits = [g.id for g in site.cloud.nat_gateways if any(f"{ip}/32" in sources for ip in g.public_ips)]
        awaits += [LISTENERS] if self.role in ("apiserver_lb", "controlplane") else []
        site.plan.delete(
            KIND, name, found, permissions.shown(site, self.stale), steps, needs=needs, awaits=awaits, frees=sources
        )
