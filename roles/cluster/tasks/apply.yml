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
         | map(attribute='inventory_hostname') | first | default(inventory_hostname) }}

- name: Apply the plan
  when: _cluster_leader == inventory_hostname
  block:
    # These create and update only, and do not wait, so that NAT gateways come up while the rest is built.
    - name: Build the VPC
      underlay.cloud.vpc:
        <<:
          - &quickly {wait: false, prune: false}
          - &cluster
            cluster_name: "{{ cluster_name }}"
            state: "{{ cluster_state }}"
            tags: "{{ cluster_tags }}"
            tag_prefix: "{{ cluster_tag_prefix }}"
            vpc: "{{ cluster_vpc }}"
            allow: "{{ ['lose_egress_ip', 'change_endpoint'] if _cluster_drift_check | default(false) else cluster_allow }}"
            region: "{{ cluster_region | default(omit, true) }}"
            profile: "{{ cluster_profile | default(omit, true) }}"
            access_key: "{{ cluster_access_key | default(omit, true) }}"
            secret_key: "{{ cluster_secret_key | default(omit, true) }}"
            session_token: "{{ cluster_session_token | default(omit, true) }}"
            endpoint_url: "{{ cluster_endpoint_url | default(omit, true) }}"
            validate_certs: "{{ cluster_validate_certs | default(omit) }}"
            aws_ca_bundle: "{{ cluster_aws_ca_bundle | default(omit, true) }}"
            assume_role_arn: "{{ cluster_assume_role_arn | default(omit, true) }}"
            wait_timeout: "{{ cluster_wait_timeout | default(omit) }}"
      register: _cluster_vpc_result
      when: "'vpc' in _cluster_steps"

    - name: Build the subnets
      underlay.cloud.subnets:
        <<:
          - *quickly
          - *cluster
          - &subnets
            zone_count: "{{ cluster_zone_count if cluster_zone_count | default('', true) | trim or cluster_zone_count == 0 else 3 }}"
            zones: "{{ cluster_zones }}"
            subnets: "{{ cluster_subnets }}"
      register: _cluster_subnets_result
      when: "'subnets' in _cluster_steps"

    - name: Start the NAT gateways
      underlay.cloud.nat_gateways:
        <<:
          - *quickly
          - *cluster
          - *subnets
          - &egress
            nat: "{{ cluster_nat or {'mode': 'per_zone'} }}"
            routes: "{{ cluster_routes }}"
      register: _cluster_nat_result
      when: "'nat_gateways' in _cluster_steps"

    - name: Build the security groups
      underlay.cloud.security_groups:
        <<:
          - *quickly
          - *cluster
          - *subnets
          - *egress
          - &api
            security_groups: "{{ cluster_security_groups }}"
            load_balancer: "{{ cluster_load_balancer }}"
            secondary_load_balancer: "{{ cluster_secondary_load_balancer }}"
      register: _cluster_groups_result
      when: "'security_groups' in _cluster_steps"

    - name: Build the route tables
      underlay.cloud.route_tables:
        <<: [*quickly, *cluster, *subnets, *egress]
      register: _cluster_routes_result
      when: "'route_tables' in _cluster_steps"

    - name: Build the load balancers
      underlay.cloud.load_balancer:
        <<: [*quickly, *cluster, *subnets, *api]
      register: _cluster_balancer_result
      when: "'load_balancer' in _cluster_steps"

    - name: Wait, finish, and remove what is not wanted
      underlay.cloud.cluster_network: &network
        <<: [*cluster, *subnets, *egress, *api]
        wait: "{{ cluster_wait }}"
        prune: "{{ cluster_prune }}"
        approved_plan: "{{ cluster_approved_plan }}"
      register: _cluster_final_result

  always:
    - name: Read the facts after a failure
      underlay.cloud.cluster_network: *network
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
