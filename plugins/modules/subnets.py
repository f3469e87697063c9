#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: subnets
short_description: Manage a Kubernetes cluster's subnets
version_added: 0.1.0
description:
  - Creates a public and a private subnet in each zone, or the listed subnets, and removes managed ones that are no
    longer wanted.
  - Borrowed subnets are reported and tagged for Kubernetes. If that is refused, the task warns and succeeds.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.cluster.writes
  - underlay.cloud.subnets
"""

EXAMPLES = r"""
- name: Create the VPC
  underlay.cloud.vpc:
    cluster_name: prod

- name: Create a public and a private subnet in two zones
  underlay.cloud.subnets:
    cluster_name: prod
    zone_count: 2

- name: Remove them
  underlay.cloud.subnets:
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
subnets:
  description: The subnets, by zone and with the public ones first. An id is null until the subnet exists.
  returned: always
  type: list
  elements: dict
  sample:
    [{id: subnet-0a1b, name: prod-subnet-public-eu-west-1a, zone: eu-west-1a, zone_type: availability-zone, cidr:
     10.0.0.0/22, ipv6_cidr: null, public: true, pods: false, managed: true, route_table_id: rtb-0a1b, tags: {team:
     web}}]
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
    _module.run_module(options.CLUSTER | options.WRITES | options.SUBNETS, run.network(["subnets"]))


if __name__ == "__main__":
    main()
