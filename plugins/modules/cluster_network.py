#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_network
short_description: Manage a Kubernetes cluster's whole AWS network
version_added: 0.1.0
description:
  - Builds, repairs or removes the VPC, subnets, NAT gateways, routes, security groups and control plane load
    balancers in one task, concurrently.
  - O(state=absent) also removes what Kubernetes made for the cluster in its VPC. If anything else would block that,
    the task names it and deletes nothing.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
options:
  approved_plan:
    description: The RV(plan_checksum) of a preview. If the plan is no longer that one, the task fails before any write.
    type: str
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.cluster.writes
  - underlay.cloud.subnets
  - underlay.cloud.egress
  - underlay.cloud.security_groups
  - underlay.cloud.load_balancers
"""

EXAMPLES = r"""
- name: Build the network
  underlay.cloud.cluster_network:
    cluster_name: prod
    zone_count: 2
    security_groups:
      api_allowed_cidrs: [198.51.100.0/24]
  register: network

- name: Show the endpoint
  ansible.builtin.debug:
    var: network.control_plane_endpoint

- name: Remove the network
  underlay.cloud.cluster_network:
    cluster_name: prod
    state: absent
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
changes:
  description: The changes made or, in check mode, to be made, as C(action), C(kind), C(name), C(id), C(before) and
    C(after).
  returned: always
  type: list
  elements: dict
ready:
  description: Whether every condition is true.
  returned: always
  type: bool
conditions:
  description: By name, each with a C(status), a C(reason) and a C(message).
  returned: always
  type: dict
plan_checksum:
  description: Identifies the plan that this run started from, for O(approved_plan).
  returned: always
  type: str
converged:
  description: Whether nothing is left to change or wait for.
  returned: always
  type: bool
applied:
  description: False in check mode, where RV(changes) are only planned.
  returned: always
  type: bool
modules_with_work:
  description: The modules whose kinds still have something to create or update.
  returned: always
  type: list
  elements: str
cluster_key:
  description: The same for tasks that address the same cluster with the same credentials.
  returned: always
  type: str
"""

from ..module_utils import _module
from ..module_utils._aws import options, run
from ..module_utils._aws.kinds import registry


def main() -> None:
    _module.run_module(options.NETWORK | options.WRITES | options.APPROVAL, run.network(registry.ALL))


if __name__ == "__main__":
    main()
