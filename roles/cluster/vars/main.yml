---
_cluster_previews: "{{ _cluster_drift_check | default(false) or ansible_check_mode or cluster_preview | default(false, true) | bool }}"
_cluster_has_work: "{{ not _cluster_previews | bool and not _cluster_plan.converged | default(true) and _cluster_plan is not failed }}"

# An approved plan is checked and applied by one task, so that it cannot change in between.
_cluster_steps: >-
  {{ _cluster_plan.modules_with_work
     if cluster_state | default('present', true) | trim | lower == 'present' and not cluster_approved_plan | default('', true) | trim
     else [] }}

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
