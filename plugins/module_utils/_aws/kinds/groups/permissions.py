"""Rules as AWS's calls take them, and as a diff shows them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ...._engine.plan import Json, Step, Value
from ...client import Aws
from ...faults import AwsError
from ...observe.network import Rule
from ...steps import write
from ..site import Site
from .wanted import WantedRule


def shown(site: Site, rules: Iterable[Rule | WantedRule]) -> Json:
    """A group of the cluster is shown by its role, which is known before its id is."""
    roles = {id_: role for role, id_ in reversed(site.groups.items())}
    return {
        "rules": [
            {
                "protocol": "all" if rule.traffic.protocol == "-1" else rule.traffic.protocol,
                "ports": rule.traffic.ports,
                "source": roles.get(rule.source, rule.source),
                "description": rule.description or None,
            }
            for rule in rules
        ]
    }


def step(operation: str, group_id: Value, rules: Iterable[Rule | WantedRule]) -> Step:
    listed = [[*rule.traffic, rule.source, rule.description, _account(rule)] for rule in rules]
    return Step(partial(_send, operation), {"GroupId": group_id, "rules": listed})


def _account(rule: Rule | WantedRule) -> str | None:
    if isinstance(rule, Rule):
        return rule.account
    return rule.spelt.partition("/")[0] if "/sg-" in rule.spelt else None


def _permission(protocol: str, first: int, last: int, source: str, description: str, account: str | None) -> Json:
    if source.startswith("sg-"):
        key, entry = "UserIdGroupPairs", {"GroupId": source, **({"UserId": account} if account else {})}
    elif source.startswith("pl-"):
        key, entry = "PrefixListIds", {"PrefixListId": source}
    else:
        key, entry = ("Ipv6Ranges", {"CidrIpv6": source}) if ":" in source else ("IpRanges", {"CidrIp": source})
    if description:
        entry["Description"] = description
    return {"IpProtocol": protocol, "FromPort": first, "ToPort": last, key: [entry]}


def _send(operation: str, aws: Aws, params: Json) -> None:
    permissions = [_permission(*rule) for rule in params["rules"]]
    try:
        write(aws, "ec2", operation, {"GroupId": params["GroupId"], "IpPermissions": permissions})
    except AwsError as error:
        if error.code not in ("InvalidPermission.Duplicate", "InvalidPermission.NotFound"):
            raise
        # One rule was as wanted already, and AWS may have dropped the whole batch for it.
        for rule in params["rules"] if len(permissions) > 1 else ():
            _send(operation, aws, {**params, "rules": [rule]})
