"""What AWS's error codes mean for each call: done already, not yet, or a failure with a remedy."""

from __future__ import annotations

import re

from .._engine.errors import Failure

THROTTLED = {"RequestLimitExceeded", "Throttling", "ThrottlingException"}
DENIED = {"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"}

# Calls that take no client token, where a blind retry makes a second resource or hides the first.
UNSAFE_TO_REPEAT = {
    "AllocateAddress",
    "AssociateSubnetCidrBlock",
    "AssociateVpcCidrBlock",
    "CreateInternetGateway",
    "CreateListener",
    "CreateLoadBalancer",
    "CreateSecurityGroup",
    "CreateSubnet",
    "CreateTargetGroup",
    "CreateVpc",
}

# A create met something of the same name or range, which may be ours and not yet visible.
CONFLICTS = {
    "DuplicateListener",
    "DuplicateLoadBalancerName",
    "DuplicateTargetGroupName",
    "InvalidGroup.Duplicate",
    "InvalidSubnet.Conflict",
}

# How AWS answers for something that was created a moment ago. The ELB codes stand for a new subnet or group.
_NOT_VISIBLE_YET = re.compile(
    r"Invalid(Vpc|Subnet|InternetGateway|Gateway|EgressOnlyInternetGateway|NatGateway|RouteTable|Allocation"
    r"|VpcEndpoint|SecurityGroup|Group)(ID|Id)?\.NotFound|InvalidElasticIpID\.NotFound"
    r"|(NatGateway|LoadBalancer|TargetGroup|Listener|Subnet)NotFound|InvalidSecurityGroup|ConcurrentTagAccess"
)
_STILL_HELD = {"DependencyViolation", "ResourceInUse", "InvalidIPAddress.InUse", "InvalidNetworkInterface.InUse"}
_NOT_YET = {
    # For a while after its NAT gateway has gone, AWS refuses to release an address, as if it were someone else's.
    "ReleaseAddress": {"AuthFailure"},
    # The zone's previous subnet is still being detached.
    "AttachLoadBalancerToSubnets": {"InvalidConfigurationRequest"},
    "SetSubnets": {"InvalidConfigurationRequest", "ResourceInUse"},
    "CreateListener": {"TargetGroupAssociationLimit"},
    # The instance is still starting.
    "RegisterTargets": {"InvalidTarget"},
}
# What a repeat gets when the first attempt took effect and its reply was lost.
_DONE_ALREADY = {
    "AssociateRouteTable": {"Resource.AlreadyAssociated"},
    "AttachInternetGateway": {"Resource.AlreadyAssociated"},
    "CreateRoute": {"RouteAlreadyExists"},
    "DetachInternetGateway": {"Gateway.NotAttached"},
    "ReplaceRouteTableAssociation": {"InvalidAssociationID.NotFound"},
}
_QUOTAS = {
    "AddressLimitExceeded": "Each NAT gateway needs one Elastic IP. Release unused ones, raise the quota "
    "'EC2-VPC Elastic IPs', or set the NAT mode to single.",
    "NatGatewayLimitExceeded": "One more NAT gateway is needed in this zone, where those being deleted still count. "
    "Raise the quota 'NAT gateways per Availability Zone'.",
    "VpcLimitExceeded": "One more VPC is needed. Delete an unused one, or raise the quota 'VPCs per Region'.",
    "RulesPerSecurityGroupLimitExceeded": "Drop rules, or raise the quota 'Inbound or outbound rules per "
    "security group'.",
    "TagLimitExceeded": "A resource holds at most 50 tags. Remove some.",
    "TooManyTags": "The load balancer cannot hold this many tags. Give fewer.",
    "InvalidTransitGatewayID.NotFound": "Attach the VPC to the transit gateway, then run again.",
}
_BAD_CREDENTIALS = {"AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken", "RequestExpired"}


class AwsError(Failure):
    def __init__(self, service: str, operation: str, code: str, message: str) -> None:
        self.operation = operation
        self.code = code
        action = f"{'elasticloadbalancing' if service.startswith('elb') else service}:{operation}"
        self.answer = f"{action} answered {code}: {message.partition(' Encoded authorization')[0].rstrip('. ')}"
        super().__init__(f"{self.answer}. {self._remedy(action)}".strip())

    def _remedy(self, action: str) -> str:
        if self.code in DENIED:
            return f"Allow {action} for these credentials."
        if self.code in _BAD_CREDENTIALS:
            return "Check the credentials, and that the account has this region enabled."
        if self.code in THROTTLED:
            return "AWS is throttling this account. Run again, with fewer forks if there are many clusters."
        if self.code.endswith("LimitExceeded") or self.code.startswith("TooMany"):
            return _QUOTAS.get(
                self.code, "One more is needed than the account's quota allows. Raise it, then run again."
            )
        return _QUOTAS.get(self.code, "")

    @property
    def _removes(self) -> bool:
        return self.operation.startswith(("Delete", "Release", "Disassociate", "Detach", "Revoke", "Remove"))

    @property
    def done_already(self) -> bool:
        gone = self._removes and self.code.endswith("NotFound") and self.code != "InvalidPermission.NotFound"
        return gone or self.code in _DONE_ALREADY.get(self.operation, ())

    @property
    def not_yet(self) -> bool:
        if self.code in _NOT_YET.get(self.operation, ()):
            return True
        return self.code in _STILL_HELD if self._removes else bool(_NOT_VISIBLE_YET.fullmatch(self.code))


class ReplyLost(Failure):
    """A call that is unsafe to repeat may or may not have taken effect."""
