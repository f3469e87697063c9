"""Checks that stand between a plan and its first write, the same for every kind."""

from __future__ import annotations

from collections.abc import Collection

from .errors import Failure
from .graph import Mode
from .plan import Change


def check_ownership(changes: Collection[Change]) -> None:
    for change in changes:
        if change.action == "wait" or change.exemption or (change.action == "create" and change.target is None):
            continue
        if change.target is None or not change.target.managed:
            raise Failure(
                f"Refusing to {change.action} {change.label}: it lacks this cluster's owner tag, so it is borrowed. "
                "Make that change where the resource is managed."
            )


def check_consent(changes: Collection[Change], mode: Mode) -> None:
    risks = sorted({change.risk for change in changes if change.risk and change.risk.consent not in mode.allow})
    if risks and not mode.absent:
        consents = ", ".join(sorted({risk.consent for risk in risks}))
        raise Failure(
            f"{' '.join(risk.harm for risk in risks)} Nothing was changed. "
            f"To go ahead, or to preview the whole plan, add {consents} to cluster_allow (allow, on a module)."
        )


def check_approval(checksum: str, mode: Mode) -> None:
    if mode.approved_plan and mode.approved_plan != checksum:
        raise Failure(
            f"The plan is no longer the approved one: {mode.approved_plan} was approved, and it is now {checksum}. "
            "Nothing was changed. Preview again, and approve the new plan."
        )


def check_prerequisites(unmet: list[Change]) -> None:
    if unmet:
        named = [need for need in unmet if need.action != "wait"] or unmet
        work = ", ".join(f"{need.action} {need.label}" for need in named)
        modules = ", ".join(dict.fromkeys(need.part for need in unmet))
        raise Failure(
            f"Other work must come first: {work}. Nothing was changed. "
            f"Do that ({modules}), give the ids of resources that exist, or use cluster_network."
        )
