#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: load_balancer
short_description: Manage a Kubernetes cluster's control plane load balancers
version_added: 0.1.0
description:
  - Creates and repairs a classic or network load balancer for the API server, and a secondary one on request. One of
    the cluster's that is no longer wanted is deleted, given consent in O(allow).
  - One that exists without the cluster's owner tag is borrowed, with a warning where it cannot serve the cluster.
  - Options for other kinds describe the rest of the network, which this module reads and never changes.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.cluster.writes
  - underlay.cloud.subnets
  - underlay.cloud.security_groups
  - underlay.cloud.load_balancers
"""

EXAMPLES = r"""
- name: Create the VPC
  underlay.cloud.vpc:
    cluster_name: prod

- name: Create the subnets
  underlay.cloud.subnets:
    cluster_name: prod
    zone_count: 2

- name: Create the groups, which admit the load balancer's ports
  underlay.cloud.security_groups:
    cluster_name: prod
    load_balancer: {type: nlb}

- name: Put a network load balancer in front of the API
  underlay.cloud.load_balancer:
    cluster_name: prod
    load_balancer:
      type: nlb
      health_check:
        protocol: https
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
"""

from ..module_utils import _module
from ..module_utils._aws import options, run


def main() -> None:
    _module.run_module(
        options.CLUSTER | options.WRITES | options.SUBNETS | options.SECURITY_GROUPS | options.LOAD_BALANCERS,
        run.network(["load_balancer"]),
    )


if __name__ == "__main__":
    main()
