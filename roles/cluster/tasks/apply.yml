---
# A play of ten machines with one cluster_name must build one network, while a fleet builds one for each host.
- name: Group the hosts by cluster
  ansible.builtin.group_by:
    key: _underlay_{{ _cluster_plan.cluster_key }}
  changed_when: false
  when: ansible_play_batch | length > 1

- name: Choose the host that applies
  ansible.builtin.set_fact:
    _cluster_leader: >-
      {{ groups['_underlay_' ~ _cluster_plan.cluster_key] | default([]) | select('in', ansible_play_batch)
         | map('extract', hostvars) | selectattr('_cluster_plan.cluster_key', 'defined')
         | selectattr('_cluster_plan.cluster_key', 'eq', _cluster_plan.cluster_key)
         | map(attribute='inventory_hostname') | sort | first | default(inventory_hostname) }}

- name: Apply the plan
  when: _cluster_leader == inventory_hostname
  block:
    # These create and update only, and do not wait, so that NAT gateways come up while the rest is built.
    - name: Build the VPC
      underlay.cloud.vpc: &quickly
        cluster_name: "{{ cluster_name }}"
        wait: false
        prune: false
      module_defaults:
        underlay.cloud.vpc: "{{ _cluster_options }}"
      register: _cluster_vpc_result
      when: "'vpc' in _cluster_steps"

    - name: Build the subnets
      underlay.cloud.subnets: *quickly
      module_defaults:
        underlay.cloud.subnets: "{{ _cluster_options | combine(_cluster_subnet_options) }}"
      register: _cluster_subnets_result
      when: "'subnets' in _cluster_steps"

    - name: Start the NAT gateways
      underlay.cloud.nat_gateways: *quickly
      module_defaults:
        underlay.cloud.nat_gateways: "{{ _cluster_options | combine(_cluster_subnet_options, _cluster_egress_options) }}"
      register: _cluster_nat_result
      when: "'nat_gateways' in _cluster_steps"

    - name: Build the security groups
      underlay.cloud.security_groups: *quickly
      module_defaults:
        underlay.cloud.security_groups: "{{ _cluster_options | combine(_cluster_subnet_options, _cluster_egress_options, _cluster_api_options) }}"
      register: _cluster_groups_result
      when: "'security_groups' in _cluster_steps"

    - name: Build the route tables
      underlay.cloud.route_tables: *quickly
      module_defaults:
        underlay.cloud.route_tables: "{{ _cluster_options | combine(_cluster_subnet_options, _cluster_egress_options) }}"
      register: _cluster_routes_result
      when: "'route_tables' in _cluster_steps"

    - name: Build the load balancers
      underlay.cloud.load_balancer: *quickly
      module_defaults:
        underlay.cloud.load_balancer: "{{ _cluster_options | combine(_cluster_subnet_options, _cluster_api_options) }}"
      register: _cluster_balancer_result
      when: "'load_balancer' in _cluster_steps"

    - name: Wait, finish, and remove what is not wanted
      underlay.cloud.cluster_network:
        cluster_name: "{{ cluster_name }}"
      module_defaults:
        underlay.cloud.cluster_network: "{{ _cluster_network_options }}"
      register: _cluster_final_result

  always:
    - name: Read the facts after a failure
      underlay.cloud.cluster_network:
        cluster_name: "{{ cluster_name }}"
      module_defaults:
        underlay.cloud.cluster_network: "{{ _cluster_network_options }}"
      check_mode: true
      register: _cluster_reread
      changed_when: false
      failed_when: false
      when: _cluster_final_result.conditions is not defined

    - name: Gather the results
      vars:
        _cluster_made: "{{ _cluster_results | selectattr('applied', 'defined') | selectattr('applied') | list }}"
        _cluster_latest: >-
          {{ [_cluster_final_result | default({}), _cluster_reread]
             | selectattr('conditions', 'defined') | first | default({}) }}
      ansible.builtin.set_fact:
        # A check_mode keyword around the role shows only here, as results that were not applied.
        _cluster_outcome: >-
          {{ _cluster_latest | combine({
               'failed': _cluster_results | select('failed') | list | length > 0,
               'msg': _cluster_results | select('failed') | map(attribute='msg') | first | default(''),
               'applied': _cluster_made | length > 0,
               'changes': _cluster_made | map(attribute='changes') | flatten(1)
                          | sort(attribute='kind,name,action', case_sensitive=true)
                          if _cluster_made else _cluster_final_result.changes | default([])}) }}
        # Nothing of this run may reach the next one on this host.
        _cluster_vpc_result: {}
        _cluster_subnets_result: {}
        _cluster_nat_result: {}
        _cluster_groups_result: {}
        _cluster_routes_result: {}
        _cluster_balancer_result: {}
        _cluster_final_result: {}

- name: Take the result of the host that applied
  ansible.builtin.set_fact:
    _cluster_outcome: "{{ hostvars[_cluster_leader]._cluster_outcome }}"
  when: _cluster_leader != inventory_hostname

- name: Fail with the host that applied
  ansible.builtin.fail:
    msg: "{{ _cluster_leader }} could not reconcile the network that this host shares with it."
  when:
    - _cluster_leader != inventory_hostname
    - _cluster_outcome.failed
