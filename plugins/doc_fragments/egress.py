# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  nat:
    description:
      - The NAT gateways of managed private subnets.
      - Omitted, a module that builds gateways takes the defaults, and any other takes the gateways that exist.
    type: dict
    suboptions:
      mode:
        description: One gateway in each zone, one for all zones, or none.
        type: str
        default: per_zone
        choices: [per_zone, single, none]
      allocation_ids:
        description: Your own Elastic IPs, one for each gateway. They are never released.
        type: list
        elements: str
      subnets:
        description: Ids of the public subnets to put gateways in, even where no managed subnet needs one.
        type: list
        elements: str
  routes:
    description: Up to 100 extra routes for managed tables. A route for V(0.0.0.0/0) takes the place of NAT.
    type: list
    elements: dict
    suboptions:
      destination:
        description: A CIDR of either family, or a prefix list's id.
        type: str
        required: true
      target:
        description: The id of a transit gateway, peering connection, NAT gateway, VPN gateway or network interface.
        type: str
        required: true
      tables:
        description: Which tables get the route.
        type: str
        default: private
        choices: [private, public, all]
"""
