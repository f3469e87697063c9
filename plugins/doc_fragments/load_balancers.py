# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  load_balancer:
    description: The API server's load balancer.
    type: dict
    suboptions: &balancer
      type:
        description: V(none) is for an endpoint that is managed elsewhere.
        type: str
        default: classic
        choices: [classic, nlb, none]
      scheme:
        description: Whether it is reached from the internet or from the VPC.
        type: str
        default: internet-facing
        choices: [internet-facing, internal]
      port:
        description: The port that clients use. The API server itself listens on 6443.
        type: int
        default: 6443
      name:
        description:
          - One that exists without this cluster's owner tag is borrowed. One that does not exist is created.
          - Omitted, it is the cluster's own of this type and scheme, or else a generated name.
        type: str
      endpoint:
        description: With type V(none), the host or C(host:port) to report as the control plane's endpoint.
        type: str
      subnets:
        description: Its subnets, one to a zone, by id, name or CIDR. By default, one of the cluster's in each zone.
        type: list
        elements: str
      cross_zone:
        description: Whether traffic is spread across zones.
        type: bool
        default: false
      idle_timeout:
        description: For type V(classic), the seconds that a connection may be idle. 600 by default.
        type: int
      preserve_client_ip:
        description: For type V(nlb), whether instances see the client's address.
        type: bool
        default: false
      additional_security_groups:
        description: Up to four more groups, by id.
        type: list
        elements: str
      health_check:
        description: How the API servers are probed.
        type: dict
        suboptions: &health_check
          protocol:
            description: V(ssl) is for type V(classic) only. An NLB takes the HTTP codes 200 to 399 as healthy.
            type: str
            default: tcp
            choices: [tcp, ssl, http, https]
          port: {description: The port to probe. By default the one that traffic goes to., type: int}
          path: {description: For HTTP and HTTPS. V(/readyz) on the API server and V(/) elsewhere., type: str}
          interval: {description: Seconds between probes., type: int, default: 5}
          timeout: {description: Seconds that a probe may take., type: int, default: 4}
          healthy_threshold: {description: Successes that make an instance healthy., type: int, default: 2}
          unhealthy_threshold: {description: Failures that make an instance unhealthy., type: int, default: 6}
      listeners:
        description: More TCP listeners. Those who may reach the API may reach these.
        type: list
        elements: dict
        suboptions:
          port: {description: The port that clients use., type: int, required: true}
          target_port: {description: The port on the instances. The same by default., type: int}
          health_check:
            description: For type V(nlb), how this port is probed.
            type: dict
            suboptions: *health_check
  secondary_load_balancer:
    description: A second load balancer, for internal access or for a move from one type to the other.
    type: dict
    suboptions: *balancer
"""
