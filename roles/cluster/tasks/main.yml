---
- name: Reconcile the cluster's network from the controller
  delegate_to: localhost
  become: false
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_pipelining: true
    ansible_python_interpreter: "{{ cluster_python_interpreter }}"
  block:
    - name: Plan the network
      underlay.cloud.cluster_network: &network
        <<:
          - &cluster
            cluster_name: "{{ cluster_name }}"
            state: "{{ cluster_state }}"
            tags: "{{ cluster_tags }}"
            tag_prefix: "{{ cluster_tag_prefix }}"
            vpc: "{{ cluster_vpc }}"
            allow: "{{ ['lose_egress_ip', 'change_endpoint'] if _cluster_drift_check | default(false) else cluster_allow }}"
            # Omitted unless set, so that module_defaults for group/underlay.cloud.aws apply.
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
          - &subnets
            zone_count: "{{ cluster_zone_count if cluster_zone_count | default('', true) | trim or cluster_zone_count == 0 else 3 }}"
            zones: "{{ cluster_zones }}"
            subnets: "{{ cluster_subnets }}"
          - &egress
            nat: "{{ cluster_nat or {'mode': 'per_zone'} }}"
            routes: "{{ cluster_routes }}"
          - &api
            security_groups: "{{ cluster_security_groups }}"
            load_balancer: "{{ cluster_load_balancer }}"
            secondary_load_balancer: "{{ cluster_secondary_load_balancer }}"
        wait: "{{ cluster_wait }}"
        prune: "{{ cluster_prune }}"
        approved_plan: "{{ cluster_approved_plan }}"
      check_mode: true
      register: _cluster_plan
      changed_when: _cluster_previews | bool and _cluster_plan.changes | default([]) | length > 0

    - name: Let one host apply the plan where several share the cluster
      ansible.builtin.import_tasks: elect.yml
      when: _cluster_has_work | bool

    # These create and update only, and do not wait, so that NAT gateways come up while the rest is built.
    - name: Apply the plan
      when: _cluster_applies | bool
      block:
        - name: Build the VPC
          underlay.cloud.vpc:
            <<: [*cluster, &quickly {wait: false, prune: false}]
          register: _cluster_vpc_result
          when: "'vpc' in _cluster_steps"

        - name: Build the subnets
          underlay.cloud.subnets:
            <<: [*cluster, *subnets, *quickly]
          register: _cluster_subnets_result
          when: "'subnets' in _cluster_steps"

        - name: Start the NAT gateways
          underlay.cloud.nat_gateways:
            <<: [*cluster, *subnets, *egress, *quickly]
          register: _cluster_nat_result
          when: "'nat_gateways' in _cluster_steps"

        - name: Build the security groups
          underlay.cloud.security_groups:
            <<: [*cluster, *subnets, *egress, *api, *quickly]
          register: _cluster_groups_result
          when: "'security_groups' in _cluster_steps"

        - name: Build the route tables
          underlay.cloud.route_tables:
            <<: [*cluster, *subnets, *egress, *quickly]
          register: _cluster_routes_result
          when: "'route_tables' in _cluster_steps"

        - name: Build the load balancers
          underlay.cloud.load_balancer:
            <<: [*cluster, *subnets, *api, *quickly]
          register: _cluster_balancer_result
          when: "'load_balancer' in _cluster_steps"

        - name: Wait, finish, and remove what is not wanted
          underlay.cloud.cluster_network: *network
          register: _cluster_final_result

  always:
    - name: Read the facts after a failure
      underlay.cloud.cluster_network: *network
      check_mode: true
      register: _cluster_reread
      changed_when: false
      failed_when: false
      when:
        - _cluster_applies | bool
        - _cluster_final_result.conditions is not defined

    - name: Publish the result
      ansible.builtin.import_tasks: publish.yml
