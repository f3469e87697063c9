"""What else lives in a VPC. It is read only when something is to be deleted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from ..._engine.apply import gather
from ..._engine.plan import Json
from ..client import Aws
from ..tags import Scheme
from .network import Tagged, tagged


@dataclass(frozen=True)
class Interface(Tagged):
    subnet_id: str
    group_ids: frozenset[str]
    description: str
    detached: bool
    instance_id: str | None

    @staticmethod
    def parse(item: Json, scheme: Scheme) -> Interface:
        return Interface(
            **tagged(item, "NetworkInterfaceId", scheme),
            subnet_id=item["SubnetId"],
            group_ids=frozenset(group["GroupId"] for group in item.get("Groups", [])),
            description=item.get("Description", ""),
            detached=item["Status"] == "available" and not item.get("RequesterManaged"),
            instance_id=item.get("Attachment", {}).get("InstanceId"),
        )


@dataclass(frozen=True)
class Occupants:
    interfaces: tuple[Interface, ...]
    # Instances that are not on their way out, with the subnet and groups that each holds.
    instances: Mapping[str, frozenset[str]]
    # Those that are: their interfaces will go by themselves.
    leaving: frozenset[str]
    # Kinds that we never create but that keep a VPC alive, as (description, the VPC's id).
    attachments: tuple[tuple[str, str], ...]


def read_occupants(aws: Aws, scheme: Scheme, vpc_ids: list[str]) -> Occupants:
    found = gather(
        {
            "interfaces": partial(aws.find, "describe_network_interfaces", "NetworkInterfaces", {"vpc-id": vpc_ids}),
            "reservations": partial(aws.find, "describe_instances", "Reservations", {"vpc-id": vpc_ids}),
            "acls": partial(aws.find, "describe_network_acls", "NetworkAcls", {"vpc-id": vpc_ids}),
            "vpn": partial(aws.find, "describe_vpn_gateways", "VpnGateways", {"attachment.vpc-id": vpc_ids}),
        }
    )
    instances = [instance for reservation in found["reservations"] for instance in reservation["Instances"]]
    leaving = frozenset(i["InstanceId"] for i in instances if i["State"]["Name"] in ("shutting-down", "terminated"))
    return Occupants(
        interfaces=tuple(Interface.parse(item, scheme) for item in found["interfaces"]),
        instances={
            i["InstanceId"]: frozenset(
                [i.get("SubnetId", ""), *(group["GroupId"] for group in i.get("SecurityGroups", []))]
            )
            for i in instances
            if i["InstanceId"] not in leaving
        },
        leaving=leaving,
        attachments=(
            *((f"network ACL {acl['NetworkAclId']}", acl["VpcId"]) for acl in found["acls"] if not acl["IsDefault"]),
            *(
                (f"VPN gateway {gateway['VpnGatewayId']}", link["VpcId"])
                for gateway in found["vpn"]
                for link in gateway.get("VpcAttachments", [])
                if link["State"] in ("attached", "attaching")
            ),
        ),
    )
