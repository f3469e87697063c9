---
# The options reach each module as its own module_defaults, which Ansible lays over the caller's defaults for
# group/underlay.cloud.aws. A task argument would hide the caller's account or region, even one that is `omit`.
_cluster_connection:
  region: "{{ cluster_region | default('') }}"
  profile: "{{ cluster_profile | default('') }}"
  access_key: "{{ cluster_access_key | default('') }}"
  secret_key: "{{ cluster_secret_key | default('') }}"
  session_token: "{{ cluster_session_token | default('') }}"
  endpoint_url: "{{ cluster_endpoint_url | default('') }}"
  validate_certs: "{{ cluster_validate_certs | default('') }}"
  aws_ca_bundle: "{{ cluster_aws_ca_bundle | default('') }}"
  assume_role_arn: "{{ cluster_assume_role_arn | default('') }}"
  wait_timeout: "{{ cluster_wait_timeout | default('') }}"

_cluster_common_options:
  state: "{{ cluster_state }}"
  tags: "{{ cluster_tags }}"
  tag_prefix: "{{ cluster_tag_prefix }}"
  vpc: "{{ cluster_vpc }}"
  allow: "{{ ['lose_egress_ip', 'change_endpoint'] if _cluster_drift_check | default(false) else cluster_allow }}"

_cluster_subnet_options:
  zone_count: "{{ cluster_zone_count if cluster_zone_count | default('', true) | trim or cluster_zone_count == 0 else 3 }}"
  zones: "{{ cluster_zones }}"
  subnets: "{{ cluster_subnets }}"

_cluster_egress_options:
  nat: "{{ cluster_nat if cluster_nat or cluster_nat is false else {'mode': 'per_zone'} }}"
  routes: "{{ cluster_routes }}"

_cluster_api_options:
  security_groups: "{{ cluster_security_groups }}"
  load_balancer: "{{ cluster_load_balancer }}"
  secondary_load_balancer: "{{ cluster_secondary_load_balancer }}"

_cluster_final_options:
  wait: "{{ cluster_wait }}"
  prune: "{{ cluster_prune }}"
  approved_plan: "{{ cluster_approved_plan }}"

_cluster_options: >-
  {{ _cluster_connection | dict2items | rejectattr('value', 'in', ['', none]) | items2dict | combine(_cluster_common_options) }}

_cluster_network_options: >-
  {{ _cluster_options | combine(_cluster_subnet_options, _cluster_egress_options, _cluster_api_options, _cluster_final_options) }}

# Not the bool filter, which reads whatever it does not know as false, and so would apply a plan meant as a preview.
_cluster_preview_is_on: "{{ cluster_preview | string | trim | lower in ['true', 'yes', 'y', 'on', '1'] }}"
_cluster_preview_is_off: "{{ cluster_preview | default('', true) | string | trim | lower in ['false', 'no', 'n', 'off', '0', ''] }}"
_cluster_previews: "{{ _cluster_drift_check | default(false) or ansible_check_mode or not _cluster_preview_is_off | bool }}"
_cluster_has_work: "{{ not _cluster_previews | bool and not _cluster_plan.converged | default(true) and _cluster_plan is not failed }}"

# An approved plan is checked and applied by one task, so that it cannot change in between.
_cluster_steps: >-
  {{ _cluster_plan.modules_with_work
     if cluster_state | default('present', true) | trim | lower == 'present' and not cluster_approved_plan | default('', true) | trim
     else [] }}

# A relative path starts where ansible-playbook was run. Ansible would start at the playbook, inside this collection.
_cluster_report_path: "{{ cluster_report | trim | expanduser | realpath if cluster_report | default('', true) | trim else '' }}"
_cluster_report_fits: "{{ not _cluster_report_path or (_cluster_report_path | dirname is directory and _cluster_report_path is not directory) }}"

_cluster_results:
  - "{{ _cluster_vpc_result | default({}) }}"
  - "{{ _cluster_subnets_result | default({}) }}"
  - "{{ _cluster_nat_result | default({}) }}"
  - "{{ _cluster_groups_result | default({}) }}"
  - "{{ _cluster_routes_result | default({}) }}"
  - "{{ _cluster_balancer_result | default({}) }}"
  - "{{ _cluster_final_result | default({}) }}"

_cluster_fact_names:
  - cluster_name
  - region
  - ready
  - vpc
  - subnets
  - nat_gateways
  - nat_gateway_ips
  - route_tables
  - security_groups
  - load_balancer
  - secondary_load_balancer
  - control_plane_endpoint
  - conditions
