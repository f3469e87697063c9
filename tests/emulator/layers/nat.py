"""The life cycle of NAT gateways. Sources: the API model and the VPC guide, and kops#1604 for AuthFailure."""

from ..call import Refused
from .base import Layer

LISTED_AFTER_DEATH = 3600


class NatGateways(Layer):
    def __init__(self, emulator):
        super().__init__(emulator)
        self.failures = {}
        self.stuck_addresses = set()

    def create_nat_gateway(self, call, forward):
        ec2, allocation = call.ec2, call.params.get("AllocationId")
        vpc_id = ec2.get_subnet(call.params["SubnetId"]).vpc_id
        address = ec2.address_by_allocation([allocation])[0] if allocation else None
        failure = self.settings.nat_failures.pop(0) if self.settings.nat_failures and call.by_product else None
        if address and address.association_id:
            failure = "Resource.AlreadyAssociated"
        elif address and not any(
            gateway.vpc and gateway.vpc.id == vpc_id for gateway in ec2.internet_gateways.values()
        ):
            failure = "Gateway.NotAttached"
        if failure:
            call.params.pop("AllocationId", None)
        reply = forward()
        gateway = ec2.nat_gateways[reply["NatGateway"]["NatGatewayId"]]
        gateway._eni.description = f"Interface for NAT Gateway {gateway.id}"
        gateway._eni.requester_managed, gateway._eni.status, gateway._eni._group_set = True, "in-use", []
        if failure:
            gateway.address_set[0]["allocationId"] = allocation
        if call.by_product:
            gateway.state = "pending"
            self.later(call, self.settings.nat_seconds, lambda: self._arrive(call, gateway, failure))
            reply["NatGateway"]["State"] = "pending"
        self._correct(reply["NatGateway"])
        return reply

    def _arrive(self, call, gateway, failure):
        if gateway.state == "pending" and failure:
            self.failures[gateway.id] = failure
            self._end(call, gateway, "failed")
        elif gateway.state == "pending":
            gateway.state = "available"

    def _end(self, call, gateway, state):
        gateway.state = state
        for address in call.ec2.addresses:
            if address.eni is gateway._eni:
                call.ec2.disassociate_address(address=address.public_ip)
        call.ec2.enis.pop(gateway._eni.id, None)
        self.later(call, LISTED_AFTER_DEATH, lambda: call.ec2.nat_gateways.pop(gateway.id, None))

    def delete_nat_gateway(self, call, forward):
        gateway = call.ec2.nat_gateways.get(call.params["NatGatewayId"])
        if not gateway:
            raise Refused("NatGatewayNotFound")
        if gateway.state in ("pending", "available"):
            gateway.state = "deleting"
            seconds = self.settings.nat_seconds * call.by_product
            self.later(call, seconds, lambda: self._end(call, gateway, "deleted"))
            allocation = gateway.address_set[0].get("allocationId")
            self.stuck_addresses.add(allocation)
            self.later(call, seconds + self.settings.linger_seconds, lambda: self.stuck_addresses.discard(allocation))
        return {"NatGatewayId": gateway.id}

    def describe_nat_gateways(self, call, forward):
        reply = {"NatGateways": []} if self.settings.hide_nat_gateways and call.by_product else forward()
        for item in reply["NatGateways"]:
            self._correct(item)
        return reply

    def _correct(self, item):
        if item["State"] == "pending":
            for address in item["NatGatewayAddresses"]:
                address.pop("PublicIp", None)
        if code := self.failures.get(item["NatGatewayId"]):
            item.update(FailureCode=code, FailureMessage="The gateway could not be provisioned")

    def release_address(self, call, forward):
        allocation = call.params["AllocationId"]
        if call.ec2.address_by_allocation([allocation])[0].association_id:
            raise Refused("InvalidIPAddress.InUse")
        if allocation in self.stuck_addresses and call.by_product:
            raise Refused("AuthFailure", "You do not have permission to access the specified resource.")
        return forward()
