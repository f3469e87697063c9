#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_network_info
short_description: Describe a Kubernetes cluster's AWS network
version_added: 0.1.0
description:
  - Returns the facts of M(underlay.cloud.cluster_network) from the cluster's name alone, and writes nothing.
  - Tags do not show borrowed security groups, an external endpoint, or borrowed subnets that could not be tagged.
    Give the options that name those to have them reported.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.subnets
  - underlay.cloud.security_groups
  - underlay.cloud.load_balancers
"""

EXAMPLES = r"""
- name: Look the network up
  underlay.cloud.cluster_network_info:
    cluster_name: prod
  register: network

- name: Show the addresses to allow-list
  ansible.builtin.debug:
    var: network.nat_gateway_ips
"""

RETURN = r"""
cluster_name:
  description: The cluster's name.
  returned: always
  type: str
  sample: prod
region:
  description: The region.
  returned: always
  type: str
  sample: eu-west-1
vpc:
  description: The VPC. Its id is null until it exists.
  returned: always
  type: dict
  sample: {id: vpc-0a1b, cidr: 10.0.0.0/16, managed: true, secondary_cidrs: [], ipv6_cidr: null}
subnets:
  description: The subnets, by zone and with the public ones first. An id is null until the subnet exists.
  returned: always
  type: list
  elements: dict
  sample:
    [{id: subnet-0a1b, name: prod-subnet-public-eu-west-1a, zone: eu-west-1a, zone_type: availability-zone, cidr:
     10.0.0.0/22, ipv6_cidr: null, public: true, pods: false, managed: true, route_table_id: rtb-0a1b, tags: {team:
     web}}]
nat_gateways:
  description: The cluster's own gateways, and those that its subnets are routed to.
  returned: always
  type: list
  elements: dict
  sample:
    [{id: nat-0a1b, subnet_id: subnet-0a1b, zone: eu-west-1a, state: available, public_ips: [203.0.113.7], managed:
     true}]
nat_gateway_ips:
  description: Every NAT address that the cluster's traffic leaves from, sorted.
  returned: always
  type: list
  elements: str
  sample: [203.0.113.7]
route_tables:
  description: The tables that the cluster's subnets use.
  returned: always
  type: list
  elements: dict
  sample:
    [{id: rtb-0a1b, name: prod-rt-public-eu-west-1a, managed: true, routes: [{destination: 0.0.0.0/0, target:
     igw-0a1b}]}]
security_groups:
  description: The groups, by role. An id is null until the group exists.
  returned: always
  type: dict
  sample: {node: {id: sg-0a1b, name: prod-node, managed: true}}
load_balancer:
  description: The primary load balancer. Null with type V(none).
  returned: always
  type: dict
  sample:
    {name: prod-apiserver, type: classic, scheme: internet-facing, managed: true, zones: [eu-west-1a], dns_name:
     prod-apiserver-1.eu-west-1.elb.amazonaws.com}
secondary_load_balancer:
  description: The secondary load balancer, in the same shape, or null.
  returned: always
  type: dict
control_plane_endpoint:
  description: Where clients reach the API. Null where there is none.
  returned: always
  type: dict
  sample: {host: prod-apiserver-1.eu-west-1.elb.amazonaws.com, port: 6443}
ready:
  description: Whether every condition is true.
  returned: always
  type: bool
conditions:
  description: By name, each with a C(status), a C(reason) and a C(message).
  returned: always
  type: dict
"""

from ..module_utils import _module
from ..module_utils._aws import options, run


def main() -> None:
    _module.run_module(options.CLUSTER | options.SUBNETS | options.SECURITY_GROUPS | options.LOAD_BALANCERS, run.info)


if __name__ == "__main__":
    main()
