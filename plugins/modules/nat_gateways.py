#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nat_gateways
short_description: Manage a Kubernetes cluster's NAT gateways and Elastic IPs
version_added: 0.1.0
description:
  - Creates the gateways that managed private subnets need, and reports every address that the cluster's traffic
    leaves from, on every run.
  - A gateway that is no longer wanted stays until no route of the cluster leads to it.
  - Options for other kinds describe the rest of the network, which this module reads and never changes.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.cluster.writes
  - underlay.cloud.subnets
  - underlay.cloud.egress
"""

EXAMPLES = r"""
- name: Create the VPC
  underlay.cloud.vpc:
    cluster_name: prod

- name: Create the subnets
  underlay.cloud.subnets:
    cluster_name: prod
    zone_count: 2

- name: Give all zones one gateway
  underlay.cloud.nat_gateways:
    cluster_name: prod
    nat:
      mode: single
  register: nat

- name: Show the address
  ansible.builtin.debug:
    var: nat.nat_gateway_ips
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
"""

from ..module_utils import _module
from ..module_utils._aws import options, run


def main() -> None:
    _module.run_module(
        options.CLUSTER | options.WRITES | options.SUBNETS | options.EGRESS, run.network(["nat_gateways"])
    )


if __name__ == "__main__":
    main()
