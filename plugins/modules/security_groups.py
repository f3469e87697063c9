#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: security_groups
short_description: Manage a Kubernetes cluster's security groups
version_added: 0.1.0
description:
  - Creates the groups C(apiserver_lb), C(controlplane), C(node), C(lb) and, on request, C(bastion), with Kubernetes'
    rules and yours. New rules are added before old ones are revoked.
  - The API's rules follow the ports and schemes in O(load_balancer) and O(secondary_load_balancer), so give those
    here as you give them to M(underlay.cloud.load_balancer).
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
  - underlay.cloud.security_groups
  - underlay.cloud.load_balancers
"""

EXAMPLES = r"""
- name: Create the VPC
  underlay.cloud.vpc:
    cluster_name: prod

- name: Admit the office to the API, and monitoring to the nodes
  underlay.cloud.security_groups:
    cluster_name: prod
    security_groups:
      api_allowed_cidrs: [198.51.100.0/24]
      cni: cilium
      rules:
        node:
          - {protocol: tcp, ports: 9100, cidrs: [10.8.0.0/16], description: metrics}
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
security_groups:
  description: The groups, by role. An id is null until the group exists.
  returned: always
  type: dict
  sample: {node: {id: sg-0a1b, name: prod-node, managed: true}}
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
    _module.run_module(options.NETWORK | options.WRITES, run.network(["security_groups"]))


if __name__ == "__main__":
    main()
