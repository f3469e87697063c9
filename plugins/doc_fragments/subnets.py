# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  zone_count:
    description:
      - How many ordinary zones get a public and a private subnet, from 1 to 7. Zones in use are kept.
      - Where none of the three subnet options is given, a module that builds subnets takes 3 zones, and any other
        takes the subnets that carry the cluster's tags.
    type: int
  zones:
    description: The zones to use, in any order. It outranks O(zone_count).
    type: list
    elements: str
  subnets:
    description: Up to 200 subnets, each by id or by CIDR and zone. It outranks O(zones) and O(zone_count).
    type: list
    elements: dict
    suboptions:
      id:
        description: An existing subnet. It is borrowed unless it has this cluster's owner tag.
        type: str
      cidr:
        description: The range of a managed subnet, from /16 to /28.
        type: str
      zone:
        description: The zone of a managed subnet, which may be a Local Zone.
        type: str
      public:
        description: Whether a new subnet routes to the internet gateway. Private by default, and it cannot change.
        type: bool
      pods:
        description: Marks a private subnet as one for pods, in which no load balancer is placed.
        type: bool
      name:
        description: The Name tag of a managed subnet.
        type: str
      tags:
        description: More tags for a managed subnet.
        type: dict
"""
