"""What the Azure module takes and runs."""

from __future__ import annotations

import re

from .._engine.deadline import Deadline
from .._engine.errors import Failure
from .._engine.graph import Mode
from .._engine.plan import Json
from .._engine.reconcile import Outcome, not_applicable, reconcile
from .client import Azure
from .inbound_nat_rules import CONDITION, PART, InboundNatRules

OPTIONS = {
    "load_balancer": {"type": "str"},
    "resource_group": {"type": "str"},
    "machines": {"type": "list", "elements": "str", "default": []},
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "wait_timeout": {"type": "int", "default": 600},
    "auth_source": {"type": "str", "choices": ["auto", "env", "cli", "msi"]},
    "subscription_id": {"type": "str"},
    "client_id": {"type": "str"},
    "secret": {"type": "str", "no_log": True},
    "tenant": {"type": "str"},
    "ad_user": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "cloud_environment": {"type": "str"},
    "adfs_authority_url": {"type": "str"},
}
# The most inbound NAT rules that a load balancer holds.
MAX_MACHINES = 1000


def run(params: Json, check_mode: bool) -> Outcome:
    if not params["load_balancer"]:
        return not_applicable(CONDITION, "The cluster has no load balancer.", inbound_nat_rules={})
    if not params["resource_group"]:
        raise Failure(f"resource_group is needed to find the load balancer {params['load_balancer']!r}. Set it.")
    if len(params["machines"]) > MAX_MACHINES:
        raise Failure(f"machines: wanted at most {MAX_MACHINES}, found {len(params['machines'])}.")
    machines: dict[str, str] = {}
    for name in params["machines"]:
        if not re.fullmatch(r"(?!_)\w([\w.-]{0,78}\w)?", name, re.ASCII):
            raise Failure(
                f"machines: wanted up to 80 letters, digits and ._- that start with a letter or digit, found {name!r}."
            )
        machines.setdefault(name.lower(), name)  # Azure's names ignore case.
    absent, deadline = params["state"] == "absent", Deadline(params["wait_timeout"])
    rules = InboundNatRules(
        Azure(params, deadline), params["resource_group"], params["load_balancer"], tuple(machines.values()), absent
    )
    return reconcile(rules, Mode(frozenset([PART]), check=check_mode, absent=absent), deadline)
