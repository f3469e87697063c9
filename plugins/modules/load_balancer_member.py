#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: load_balancer_member
short_description: Register control plane instances with a load balancer
version_added: 0.1.0
description:
  - Registers or deregisters instances with a managed or borrowed load balancer. On a network load balancer that
    covers each of its instance target groups. Instances that are not listed are left alone.
  - With an empty name the task does nothing and needs no credentials.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
options:
  name:
    description: The load balancer's name. Empty or omitted, there is nothing to do.
    type: str
    aliases: [load_balancer]
  type:
    description: Needed only where a classic and a network load balancer share the name. V(none) does nothing.
    type: str
    choices: [classic, nlb, none]
  instances:
    description: Up to 200 instance ids.
    type: list
    elements: str
    default: []
    aliases: [instance_ids]
  state:
    description: Whether the instances are to be registered.
    type: str
    default: present
    choices: [present, absent]
extends_documentation_fragment:
  - underlay.cloud.aws
  - underlay.cloud.attributes
"""

EXAMPLES = r"""
- name: Look the network up
  underlay.cloud.cluster_network_info:
    cluster_name: prod
  register: network

- name: Register the control plane, if the cluster has a load balancer
  underlay.cloud.load_balancer_member:
    name: "{{ network.load_balancer.name | default('') }}"
    instances: "{{ control_plane_instance_ids | default([]) }}"
"""

RETURN = r"""
members:
  description: Every instance behind the load balancer, sorted.
  returned: always
  type: list
  elements: str
  sample: [i-0a1b]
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
    _module.run_module(options.MEMBER, run.membership)


if __name__ == "__main__":
    main()
