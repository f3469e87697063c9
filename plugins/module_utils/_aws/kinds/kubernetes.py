"""What Kubernetes' controllers make: left alone while the cluster lives, and removed at its teardown."""

from __future__ import annotations

from ..._engine.plan import Exemption
from ..observe.network import Group, Rule, Tagged
from ..observe.occupants import Interface
from ..steps import ec2
from .site import Site

_CONTROLLER_RULES = ("kubernetes.io/rule/", "elbv2.k8s.aws/")
_CNI_CLUSTER_TAGS = ("cluster.k8s.amazonaws.com/name", "io.cilium/cluster-name")


def made(site: Site, resource: Tagged) -> bool:
    """Whether a controller made this load balancer, target group or security group for a Service of this cluster.

    The cluster tag alone is no proof: people put it on groups and load balancers of their own.
    """
    tags = resource.tags
    if resource.managed or resource.vpc_id not in (vpc.id for vpc in site.cloud.vpcs):
        return False
    if resource.id in site.spec.groups.overrides.values():
        return False
    if tags.get("elbv2.k8s.aws/cluster") == site.spec.name:
        return True
    for_service = "kubernetes.io/service-name" in tags or (isinstance(resource, Group) and _is_for_service(resource))
    return for_service and tags.get(site.spec.tags.kubernetes) == "owned"


def _is_for_service(group: Group) -> bool:
    return group.name.startswith("k8s-elb-") or group.description.startswith("Security group for Kubernetes ELB")


def added_rule(site: Site, rule: Rule) -> bool:
    return rule.description.startswith(_CONTROLLER_RULES) or any(
        group.id == rule.source and made(site, group) for group in site.cloud.groups
    )


def _left_by_cni(site: Site, interface: Interface) -> bool:
    if not interface.detached:
        return False
    if owners := [interface.tags[key] for key in _CNI_CLUSTER_TAGS if key in interface.tags]:
        return site.spec.name in owners
    # A CNI that is not told the cluster's name is recognised by its marks, in a subnet or group of ours.
    marked = "node.k8s.amazonaws.com/instance_id" in interface.tags or interface.description.startswith(
        ("aws-K8S-", "Cilium-CNI")
    )
    ours = {resource.id for resource in [*site.cloud.subnets, *site.cloud.groups] if resource.managed}
    tagged = interface.tags.get(site.spec.tags.kubernetes) == "owned"
    return marked and (tagged or bool(ours & {interface.subnet_id, *interface.group_ids}))


def remove(site: Site) -> None:
    """The interfaces. Load balancers and security groups are removed with ours, by their own kinds."""
    for interface in site.cloud.occupants.interfaces if site.cloud.occupants else ():
        if _left_by_cni(site, interface):
            site.plan.delete(
                "network_interface",
                interface.label,
                interface,
                {"subnet_id": interface.subnet_id, "description": interface.description},
                [ec2("delete_network_interface", NetworkInterfaceId=interface.id)],
                frees=[interface.subnet_id, *interface.group_ids],
                exemption=Exemption.KUBERNETES_LEFTOVER,
            )


def exemption(site: Site, resource: Tagged) -> Exemption | None:
    """Leftovers go only when the whole cluster does."""
    return Exemption.KUBERNETES_LEFTOVER if "kubernetes" in site.spec.parts and made(site, resource) else None
