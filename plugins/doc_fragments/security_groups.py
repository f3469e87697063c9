# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  security_groups:
    description: The cluster's security groups, by role.
    type: dict
    suboptions:
      api_allowed_cidrs:
        description:
          - Who may reach the API's load balancer. V(0.0.0.0/0) also admits V(::/0) in a dual-stack network.
          - The cluster's NAT addresses (the VPC, for an internal one) are always admitted. V([]) admits only those.
        type: list
        elements: str
        default: [0.0.0.0/0]
      node_port_cidrs:
        description: Who may reach NodePorts. The VPC by default.
        type: list
        elements: str
      bastion_allowed_cidrs:
        description: Who may reach a bastion over SSH. Given, even as V([]), the bastion group and SSH rules exist.
        type: list
        elements: str
      cni:
        description: The CNI whose traffic is admitted between machines.
        type: str
        default: calico
        choices: [calico, cilium, flannel, none]
      purge_rules:
        description: Whether rules added by hand to a managed group are revoked. Those of Kubernetes always stay.
        type: bool
        default: true
      max_rules:
        description: The account's quota of inbound rules in a group, for each IP family.
        type: int
        default: 60
      overrides:
        description: Existing groups to borrow, by role. They are never changed.
        type: dict
        suboptions:
          apiserver_lb: {description: For the API's load balancer., type: str}
          controlplane: {description: For control plane machines., type: str}
          node: {description: For all machines., type: str}
          lb: {description: For the rules that the cloud controller adds., type: str}
          bastion: {description: For a bastion., type: str}
      rules:
        description: Extra inbound rules, by role. Every role takes the same keys.
        type: dict
        suboptions:
          apiserver_lb: &rules
            description: The group's extra rules. Each admits every one of its sources to every one of its ports.
            type: list
            elements: dict
            suboptions:
              protocol:
                description: V(tcp), V(udp), V(icmp), V(icmpv6), V(all), or a protocol's number.
                type: str
                default: tcp
              ports:
                description: For TCP and UDP, a port, a range such as V(8000-8010), or a list of those.
                type: list
                elements: str
              icmp_type: {description: The ICMP type. All by default., type: int}
              icmp_code: {description: The ICMP code. All by default., type: int}
              cidrs:
                description: Sources, as CIDRs of either family.
                type: list
                elements: str
              groups:
                description: Sources, as roles, group ids, C(account/id) for another account's group, or prefix lists.
                type: list
                elements: str
              nat_gateway_ips:
                description: Whether the cluster's NAT addresses are sources.
                type: bool
                default: false
              description: {description: The rule's description., type: str}
          controlplane: *rules
          node: *rules
          lb: *rules
          bastion: *rules
"""
