#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vpc
short_description: Manage a Kubernetes cluster's VPC and internet gateways
version_added: 0.1.0
description:
  - Creates and repairs the VPC, its address blocks, its internet gateway and, for IPv6, its egress-only gateway.
  - A VPC given by id is borrowed unless it has the cluster's owner tag, and is then only reported.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
  - underlay.cloud.cluster
  - underlay.cloud.cluster.writes
"""

EXAMPLES = r"""
- name: Create the cluster's VPC
  underlay.cloud.vpc:
    cluster_name: prod
    vpc:
      cidr: 10.0.0.0/16
      secondary_cidrs: [100.64.0.0/16]
    tags:
      team: platform

- name: Remove it, once it is empty
  underlay.cloud.vpc:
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
    _module.run_module(options.CLUSTER | options.WRITES, run.network(["vpc"]))


if __name__ == "__main__":
    main()
