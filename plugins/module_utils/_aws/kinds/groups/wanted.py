"""The rules that each role's group should have: Kubernetes' own, and the user's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...._engine.plan import Ref, Value
from ...names import API_SERVER_PORT
from ...spec.groups import NAT_SOURCE, RuleSpec, Traffic
from ..site import ANYWHERE_V4, ANYWHERE_V6, Site

_MACHINES = ("controlplane", "node")
_VPC_IPV6 = "the VPC's IPv6 block"
_CNI_RULES = {
    "calico": [(Traffic("tcp", 179, 179), "bgp (calico)"), (Traffic("4"), "IP-in-IP (calico)")],
    "cilium": [
        (Traffic("udp", 8472, 8472), "VXLAN (cilium)"),
        (Traffic("tcp", 4240, 4240), "health (cilium)"),
        (Traffic("icmp", 8, 0), "health (cilium)"),
    ],
    "flannel": [(Traffic("udp", 8472, 8472), "VXLAN (flannel)")],
    "none": [],
}
# By these a rule is known as one of our own even where other people's rules are kept.
_STANDARD_CIDR_RULES = {
    "apiserver_lb": ("Kubernetes API", "Kubernetes API IPv6"),
    "node": ("Node Port Services",),
    "bastion": ("SSH",),
}
_STANDARD_GROUP_RULES = {"Kubernetes API", "Load balancer", "etcd", "etcd peer", "Kubelet API", "SSH"}
_STANDARD_GROUP_RULES |= {description for rules in _CNI_RULES.values() for _traffic, description in rules}


class WantedRule(NamedTuple):
    traffic: Traffic
    source: Value
    description: str
    # The source as the input spells it, which is known even where its value is not.
    spelt: str

    @property
    def families(self) -> tuple[int, ...]:
        """A rule from a group counts against the quota of both."""
        if self.spelt == NAT_SOURCE or "." in self.spelt:
            return (4,)
        return (6,) if ":" in self.spelt or self.spelt == _VPC_IPV6 else (4, 6)


def is_standard(role: str, description: str, from_own_group: bool) -> bool:
    return description in (_STANDARD_GROUP_RULES if from_own_group else _STANDARD_CIDR_RULES.get(role, ()))


def rules_for(site: Site, role: str) -> list[WantedRule]:
    """AWS holds one rule for each protocol, port range and source, so the first description for it wins."""
    rules: dict[tuple[Traffic, Value], WantedRule] = {}
    for rule in [*_standard(site, role), *site.spec.groups.rules.get(role, ())]:
        for spelt in rule.sources:
            for source in _resolve(site, spelt):
                rules.setdefault((rule.traffic, source), WantedRule(rule.traffic, source, rule.description, spelt))
    return list(rules.values())


def without_account(spelt: str) -> str:
    return spelt.partition("/")[2] if "/sg-" in spelt else spelt


def _host(ip: str) -> str:
    return f"{ip}/32"


def _resolve(site: Site, spelt: str) -> list[Value]:
    if spelt == NAT_SOURCE:
        return [Ref(ip.change, ip.output, _host) if isinstance(ip, Ref) else _host(ip) for ip in site.egress_ips]
    if spelt == _VPC_IPV6:
        return [site.vpc.ipv6_cidr] if site.vpc.ipv6_cidr else []
    return [site.groups.get(spelt) or without_account(spelt)]


def _tcp(port: int, sources: Iterable[str], description: str) -> RuleSpec:
    return RuleSpec(Traffic("tcp", port, port), tuple(sources), description)


def _both_families(site: Site, cidrs: tuple[str, ...]) -> tuple[str, ...]:
    return (*cidrs, ANYWHERE_V6) if site.vpc.ipv6_cidr and ANYWHERE_V4 in cidrs else cidrs


def _standard(site: Site, role: str) -> list[RuleSpec]:
    groups = site.spec.groups
    if role == "apiserver_lb":
        return _api_clients(site)
    if role == "bastion":
        return [_tcp(22, _both_families(site, groups.bastion_allowed_cidrs or ()), "SSH")]
    if role == "lb":
        return []
    rules = [RuleSpec(traffic, _MACHINES, description) for traffic, description in _CNI_RULES[groups.cni]]
    if "bastion" in groups.roles:
        rules.append(_tcp(22, ["bastion"], "SSH"))
    if role == "node":
        cidrs = (
            (*site.vpc.cidrs, _VPC_IPV6)
            if groups.node_port_cidrs is None
            else _both_families(site, groups.node_port_cidrs)
        )
        return [
            RuleSpec(Traffic("tcp", 30000, 32767), cidrs, "Node Port Services"),
            _tcp(10250, _MACHINES, "Kubelet API"),
            *rules,
        ]
    listeners = [listener for balancer in site.spec.balancers for listener in balancer.listeners]
    ports = sorted({port for listener in listeners for port in (listener.target_port, listener.health_check.port)})
    return [
        _tcp(API_SERVER_PORT, ["apiserver_lb", *_MACHINES], "Kubernetes API"),
        _tcp(2379, ["controlplane"], "etcd"),
        _tcp(2380, ["controlplane"], "etcd peer"),
        *(_tcp(port, ["apiserver_lb"], "Load balancer") for port in ports),
        *rules,
    ]


def _api_clients(site: Site) -> list[RuleSpec]:
    rules = []
    for balancer in site.spec.balancers:
        nodes = list(site.vpc.cidrs) if balancer.scheme == "internal" else [NAT_SOURCE]
        # IPv6 traffic passes no NAT: it comes from the nodes' own addresses.
        sources = [*_both_families(site, site.spec.groups.api_allowed_cidrs), *nodes, _VPC_IPV6]
        ipv6 = [source for source in sources if ":" in source or source == _VPC_IPV6]
        for listener in balancer.listeners:
            rules.append(_tcp(listener.port, [source for source in sources if source not in ipv6], "Kubernetes API"))
            rules.append(_tcp(listener.port, ipv6, "Kubernetes API IPv6"))
    return rules
