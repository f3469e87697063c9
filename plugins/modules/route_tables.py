#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: route_tables
short_description: Manage a Kubernetes cluster's route tables and gateway endpoints
version_added: 0.1.0
description:
  - Gives managed subnets their tables, routes and associations. Routes that others added stay.
  - Gateway endpoints are reconciled only where O(vpc) is given.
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

- name: Create a NAT gateway
  underlay.cloud.nat_gateways:
    cluster_name: prod
    nat: {mode: single}

- name: Route the subnets, with S3 through an endpoint
  underlay.cloud.route_tables:
    cluster_name: prod
    vpc:
      gateway_endpoints: [s3]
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
route_tables:
  description: The tables that the cluster's subnets use.
  returned: always
  type: list
  elements: dict
  sample:
    [{id: rtb-0a1b, name: prod-rt-public-eu-west-1a, managed: true, routes: [{destination: 0.0.0.0/0, target:
     igw-0a1b}]}]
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
        options.CLUSTER | options.WRITES | options.SUBNETS | options.EGRESS, run.network(["route_tables"])
    )


if __name__ == "__main__":
    main()
