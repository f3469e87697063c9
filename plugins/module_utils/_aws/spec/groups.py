"""The wanted security groups, and the canonical form in which wanted and observed rules meet."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..._engine.errors import Failure
from ..._engine.plan import Json
from ..options import GROUP_ROLES
from . import values

# As AWS reports them: these four by name, any other by number.
_PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6", "all": "-1", "any": "-1"}
_PROTOCOLS |= {"ipip": "4", "gre": "47", "esp": "50", "ah": "51", "sctp": "132"}
_ICMP = ("icmp", "icmpv6")
_DESCRIPTION = r"[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{0,255}"
# The most that AWS lets the quota be raised to.
MOST_RULES = 1000


class Traffic(NamedTuple):
    """For ICMP the ports are the type and the code. A protocol without ports has -1 for both."""

    protocol: str
    first: int = -1
    last: int = -1

    @staticmethod
    def canonical(protocol: str, first: int = -1, last: int = -1) -> Traffic:
        protocol = _PROTOCOLS.get(protocol.lower(), protocol.lower())
        return Traffic(protocol, first, last) if protocol in ("tcp", "udp", *_ICMP) else Traffic(protocol)

    @property
    def ports(self) -> str | None:
        if self.first == -1:
            return None
        if self.protocol in _ICMP:
            return f"type {self.first}" + (f" code {self.last}" if self.last != -1 else "")
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"


@dataclass(frozen=True)
class RuleSpec:
    traffic: Traffic
    # CIDRs, roles, group ids (as account/id for another account's), prefix lists, or NAT_SOURCE.
    sources: tuple[str, ...]
    description: str


NAT_SOURCE = "nat_gateway_ips"


@dataclass(frozen=True)
class GroupsSpec:
    api_allowed_cidrs: tuple[str, ...]
    node_port_cidrs: tuple[str, ...] | None
    bastion_allowed_cidrs: tuple[str, ...] | None
    cni: str
    overrides: Mapping[str, str]
    rules: Mapping[str, tuple[RuleSpec, ...]]
    purge_rules: bool
    max_rules: int

    @property
    def roles(self) -> list[str]:
        has_bastion = self.bastion_allowed_cidrs is not None or "bastion" in self.overrides
        return [role for role in GROUP_ROLES if role != "bastion" or has_bastion]


def parse_groups(given: Json) -> GroupsSpec:
    def cidrs(name: str) -> tuple[str, ...] | None:
        option = f"security_groups.{name}"
        return None if given[name] is None else values.cidrs(option, values.at_most(option, given[name], MOST_RULES))

    spec = GroupsSpec(
        api_allowed_cidrs=cidrs("api_allowed_cidrs") or (),
        node_port_cidrs=cidrs("node_port_cidrs"),
        bastion_allowed_cidrs=cidrs("bastion_allowed_cidrs"),
        cni=given["cni"],
        overrides={
            role: values.resource_id(f"security_groups.overrides.{role}", group, "sg")
            for role, group in (given["overrides"] or {}).items()
            if group
        },
        rules={
            role: _rules(f"security_groups.rules.{role}", rules)
            for role, rules in (given["rules"] or {}).items()
            if rules
        },
        purge_rules=given["purge_rules"],
        max_rules=values.within("security_groups.max_rules", given["max_rules"], 1, MOST_RULES),
    )
    named = {*spec.rules, *(source for rules in spec.rules.values() for rule in rules for source in rule.sources)}
    if "bastion" in named and "bastion" not in spec.roles:
        raise Failure("security_groups.rules names 'bastion', but there is no such group. Set bastion_allowed_cidrs.")
    return spec


def _rules(option: str, listed: list[Json]) -> tuple[RuleSpec, ...]:
    rules = []
    for index, given in enumerate(values.at_most(option, listed, MOST_RULES)):
        at = f"{option}[{index}]"
        sources = (
            *values.cidrs(f"{at}.cidrs", values.at_most(f"{at}.cidrs", given["cidrs"], MOST_RULES)),
            *(_group(f"{at}.groups", group) for group in values.at_most(f"{at}.groups", given["groups"], MOST_RULES)),
            *([NAT_SOURCE] if given["nat_gateway_ips"] else []),
        )
        if not sources:
            raise Failure(f"{at} admits no one. Give cidrs, groups or nat_gateway_ips.")
        wanted = "up to 255 letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*"
        description = values.matching(f"{at}.description", given["description"] or "", _DESCRIPTION, wanted)
        rules += [RuleSpec(traffic, sources, description) for traffic in _traffic(at, given)]
    if (count := sum(len(rule.sources) for rule in rules)) > 2 * MOST_RULES:
        raise values.invalid(option, "no more rules than a group can hold, with one for each port and source", count)
    return tuple(rules)


def _group(option: str, value: str) -> str:
    if (role := value.lower().replace("-", "_")) in GROUP_ROLES:
        return role
    wanted = f"a role ({', '.join(GROUP_ROLES)}), a group's id, account/id, or a prefix list's id"
    return values.matching(option, value.lower(), r"((\d{12}/)?sg|pl)-[0-9a-f]+", wanted)


def _traffic(option: str, given: Json) -> list[Traffic]:
    protocol = Traffic.canonical(given["protocol"].lstrip("0") or "0").protocol
    ports = values.at_most(f"{option}.ports", given["ports"], MOST_RULES)
    if protocol in ("tcp", "udp"):
        if not ports:
            raise Failure(f"{option}: {protocol} needs ports. Write 0-65535 for all of them.")
        return [Traffic(protocol, *_port_range(f"{option}.ports", text)) for text in ports]
    if protocol not in (*_ICMP, "-1") and not (re.fullmatch(r"[0-9]{1,3}", protocol) and int(protocol) <= 255):
        raise values.invalid(f"{option}.protocol", "tcp, udp, icmp, icmpv6, all or a number to 255", given["protocol"])
    # AWS ignores the ports and opens the whole protocol, which is more than the user asked for.
    if any(text.lower() not in ("-1", "0", "all", "0-65535") for text in ports):
        remedy = "Use icmp_type and icmp_code." if protocol in _ICMP else "Drop them, or use tcp or udp."
        raise values.invalid(f"{option}.ports", f"none for protocol {given['protocol']}", ports, remedy)
    type_, code = (
        -1 if given[name] is None else values.within(f"{option}.{name}", given[name], -1, 255)
        for name in ("icmp_type", "icmp_code")
    )
    if type_ == -1 and code != -1:
        raise Failure(f"{option}: icmp_code {code} needs an icmp_type.")
    return [Traffic.canonical(protocol, type_, code)]


def _port_range(option: str, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,5})(?: *- *([0-9]{1,5}))?", "0-65535" if text.lower() == "all" else text)
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= 65535:
        raise values.invalid(option, "a port to 65535, or a rising range such as 8000-8010", text)
    return int(found[1]), int(found[2] or found[1])
