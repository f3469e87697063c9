# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description:
      - The cluster's name, by which its resources are tagged and found. Letter case counts.
      - Up to 63 letters, digits, dots, underscores and hyphens.
    type: str
    required: true
  tag_prefix:
    description: The prefix of the owner tag. Another prefix is another cluster.
    type: str
    default: underlay.cloud
  vpc:
    description:
      - The VPC. Omitted, it is the one that the listed subnets are in, or else the one that the cluster's tags show.
    type: dict
    suboptions:
      id:
        description: An existing VPC. It is borrowed unless it has this cluster's owner tag.
        type: str
      cidr:
        description: The primary block, from /16 to /28. A new VPC takes V(10.0.0.0/16) by default. It cannot change.
        type: str
      secondary_cidrs:
        description: More IPv4 blocks. One that is dropped from the list stays on the VPC.
        type: list
        elements: str
      ipv6:
        description: Makes the network dual-stack. Omitted, it stays as it is. A managed VPC cannot go back.
        type: bool
      dns64:
        description: Turns DNS64 on in private subnets, with the route through NAT that it needs.
        type: bool
        default: false
      gateway_endpoints:
        description: Services to reach through gateway endpoints on the managed route tables.
        type: list
        elements: str
        choices: [s3, dynamodb]
      subnet_layout:
        description:
          - How the block is divided where no subnets are listed.
          - V(eighths) leaves room for seven zones. The others are Cluster API's layouts.
        type: str
        default: eighths
        choices: [eighths, cluster_api, cluster_api_prefer_public]
      tag_borrowed_subnets:
        description: Whether borrowed subnets get the tags by which Kubernetes discovers them.
        type: bool
        default: true
"""

    WRITES = r"""
options:
  state:
    description: V(absent) removes all that the cluster owns of this module's kinds, and needs only the name.
    type: str
    default: present
    choices: [present, absent]
  tags:
    description:
      - Up to 40 tags for managed resources. A key that is dropped is removed, and other tools' tags stay.
      - Integers and booleans become text such as V(1) and V(true). Put other numbers in quotes.
    type: dict
  wait:
    description: Whether to wait for NAT gateways and network load balancers. If not, what needs them is left to a
      later run.
    type: bool
    default: true
  prune:
    description: Whether to delete managed resources, routes and rules that are no longer wanted.
    type: bool
    default: true
  allow:
    description: Consent to a plan that would give up an egress address or change the control plane's DNS name.
    type: list
    elements: str
    default: []
    choices: [lose_egress_ip, change_endpoint]
"""
