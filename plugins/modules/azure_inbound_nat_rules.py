#!/usr/bin/python
# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: azure_inbound_nat_rules
short_description: Manage SSH inbound NAT rules for control plane machines on Azure
version_added: 0.1.0
description:
  - Gives each listed machine a rule of its name, to port 22, on frontend port 22 or else the lowest free one from
    2201. A machine keeps its port, and rules that are not listed are never touched.
  - Without a load balancer the task does nothing, and needs no SDK, credentials or resource group.
author:
  - The underlay.cloud maintainers (!UNKNOWN)
requirements:
  - python >= 3.10
  - azure-identity >= 1.19
  - azure-mgmt-network >= 33.2
notes:
  - This module has been tested against a stand-in, and has never run on Azure.
  - A machine's network interface must refer to its rule's id before the rule carries traffic.
options:
  load_balancer:
    description: The API server's load balancer. Empty or omitted, there is nothing to do.
    type: str
  resource_group:
    description: The load balancer's resource group.
    type: str
  machines:
    description: The names of the control plane machines. New ones get their ports in this order.
    type: list
    elements: str
    default: []
  state:
    description: Whether the listed machines' rules are to exist.
    type: str
    default: present
    choices: [present, absent]
  wait_timeout:
    description: The seconds that the task may spend waiting and retrying, in all.
    type: int
    default: 600
  auth_source:
    description:
      - V(auto) and V(env) take the options and their environment variables, V(cli) the Azure CLI's login, and
        V(msi) a managed identity. Otherwise E(ANSIBLE_AZURE_AUTH_SOURCE), or else V(auto).
    type: str
    choices: [auto, env, cli, msi]
  subscription_id:
    description: The subscription. Otherwise E(AZURE_SUBSCRIPTION_ID).
    type: str
  client_id:
    description: The application's id. Otherwise E(AZURE_CLIENT_ID).
    type: str
  secret:
    description: The service principal's secret. Otherwise E(AZURE_SECRET).
    type: str
  tenant:
    description: The tenant. Otherwise E(AZURE_TENANT).
    type: str
  ad_user:
    description: A user to sign in as, together with O(client_id). Otherwise E(AZURE_AD_USER).
    type: str
  password:
    description: That user's password. Otherwise E(AZURE_PASSWORD).
    type: str
  cloud_environment:
    description:
      - V(AzureCloud), V(AzureChinaCloud), V(AzureUSGovernment), or the URL of a private cloud's resource manager.
        Otherwise E(AZURE_CLOUD_ENVIRONMENT), or else V(AzureCloud).
    type: str
  adfs_authority_url:
    description: The authority to sign in at, which a private cloud needs. Otherwise E(AZURE_ADFS_AUTHORITY_URL).
    type: str
extends_documentation_fragment:
  - underlay.cloud.attributes
"""

EXAMPLES = r"""
- name: Give each control plane machine a port, if the cluster has a load balancer
  underlay.cloud.azure_inbound_nat_rules:
    resource_group: prod
    load_balancer: "{{ api_load_balancer | default('') }}"
    machines: [prod-cp-0, prod-cp-1, prod-cp-2]
  register: ssh

- name: Show the ports
  ansible.builtin.debug:
    var: ssh.inbound_nat_rules
"""

RETURN = r"""
inbound_nat_rules:
  description: Each machine's rule, by the machine's name. The id and the port are null until the rule exists.
  returned: always
  type: dict
  sample: {prod-cp-0: {id: /subscriptions/.../inboundNatRules/prod-cp-0, port: 22}}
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
from ..module_utils._azure import run


def main() -> None:
    _module.run_module(run.OPTIONS, run.run)


if __name__ == "__main__":
    main()
