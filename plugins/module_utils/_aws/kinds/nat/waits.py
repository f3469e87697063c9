"""Waiting for NAT gateways to come and go. All waits in a VPC share one poll."""

from __future__ import annotations

from functools import partial

from ...._engine.errors import Failure
from ...._engine.plan import Json, Step, Value
from ...client import Aws
from ...steps import Outputs, reading


def available(vpc_id: Value, gateway_id: Value) -> Step:
    return reading(_await_available, vpc=vpc_id, id=gateway_id)


def gone(vpc_id: str, gateway_id: str) -> Step:
    return reading(_await_gone, vpc=vpc_id, id=gateway_id)


def _await(aws: Aws, params: Json, goal: str, states: tuple[str | None, ...]) -> Json:
    def mine(listing: list[Json]) -> Json:
        return next((item for item in listing if item["NatGatewayId"] == params["id"]), {})

    fetch = partial(aws.find, "describe_nat_gateways", "NatGateways", {"vpc-id": [params["vpc"]]})
    watch = aws.watch(f"NAT gateways of {params['vpc']}", fetch)
    return mine(watch.until(f"{params['id']} to be {goal}", lambda listing: mine(listing).get("State") in states))


def _await_available(aws: Aws, params: Json) -> Outputs:
    item = _await(aws, params, "available", ("available", "failed", "deleting", "deleted"))
    if item["State"] != "available":
        reason = f"{item.get('FailureCode', 'no reason given')}: {item.get('FailureMessage', '')}".strip(": .")
        raise Failure(
            f"wanted {params['id']} available, found it {item['State']} ({reason}). "
            "Mend the cause; the next run replaces the gateway and keeps its address."
        )
    return {"public_ip": next((a["PublicIp"] for a in item.get("NatGatewayAddresses", []) if a.get("PublicIp")), "")}


def _await_gone(aws: Aws, params: Json) -> None:
    _await(aws, params, "deleted", ("deleted", "failed", None))
