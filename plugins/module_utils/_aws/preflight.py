"""Reads that only some plans call for, so that a run with nothing to do never pays for them."""

from __future__ import annotations

from collections.abc import Collection

from .._engine.errors import Failure
from .._engine.plan import Change, Json
from .client import Aws
from .faults import DENIED, AwsError

# By an id's prefix: the call that lists it, the reply's key and the filter.
_LOOKUPS = {
    "tgw": ("describe_transit_gateways", "TransitGateways", "transit-gateway-id"),
    "pcx": ("describe_vpc_peering_connections", "VpcPeeringConnections", "vpc-peering-connection-id"),
    "vgw": ("describe_vpn_gateways", "VpnGateways", "vpn-gateway-id"),
    "eni": ("describe_network_interfaces", "NetworkInterfaces", "network-interface-id"),
    "nat": ("describe_nat_gateways", "NatGateways", "nat-gateway-id"),
    "sg": ("describe_security_groups", "SecurityGroups", "group-id"),
}


def check_ids(aws: Aws, named: Collection[str], changes: Collection[Change]) -> None:
    """Those of the user's ids that a new route or rule would use must exist."""
    used = {change.after.get("target") for change in changes if change.after and change.kind == "route"}
    used |= {rule["source"] for change in changes if change.after for rule in change.after.get("rules", ())}
    for id_ in sorted(used.intersection(named), key=str):
        if lookup := _LOOKUPS.get(str(id_).partition("-")[0]):
            operation, key, name = lookup
            found = aws.find(operation, key, {name: [str(id_)]})
            if all(map(_dead, found)):
                hint = " For another account's group, write account/id." if name == "group-id" else ""
                raise Failure(
                    f"{id_!r}, named in the routes or rules, does not exist in {aws.region}. Check the id.{hint}"
                )


def _dead(item: Json) -> bool:
    state = item["Status"]["Code"] if "VpcPeeringConnectionId" in item else item.get("State")
    return state in ("deleted", "deleting", "failed", "rejected", "expired")


def address_shortage(aws: Aws, changes: Collection[Change]) -> list[str]:
    """Only a warning: the figure need not reflect a raised quota, and addresses that users bring do not count."""
    needed = sum(change.action == "create" and change.kind == "elastic_ip" for change in changes)
    if not needed:
        return []
    try:
        quotas = aws.listing(
            "ec2", "describe_account_attributes", "AccountAttributes", AttributeNames=["vpc-max-elastic-ips"]
        )
        held = len(aws.find("describe_addresses", "Addresses", {}))
    except AwsError as error:
        if error.code in DENIED:
            return []
        raise
    limits = [
        int(q["AttributeValues"][0]["AttributeValue"]) for q in quotas if q["AttributeName"] == "vpc-max-elastic-ips"
    ]
    return [
        f"{needed} more Elastic IPs are needed, and {max(0, limit - held)} of the account's {limit} are available. "
        "Raise the quota 'EC2-VPC Elastic IPs', or set the NAT mode to single."
        for limit in limits
        if held + needed > limit
    ]
