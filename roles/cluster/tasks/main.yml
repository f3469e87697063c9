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
    # apply.yml repeats these options. It is a file of its own because each skipped task would slow a rerun down.
    - name: Plan the network
      underlay.cloud.cluster_network:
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
        zone_count: "{{ cluster_zone_count if cluster_zone_count | default('', true) | trim or cluster_zone_count == 0 else 3 }}"
        zones: "{{ cluster_zones }}"
        subnets: "{{ cluster_subnets }}"
        nat: "{{ cluster_nat or {'mode': 'per_zone'} }}"
        routes: "{{ cluster_routes }}"
        security_groups: "{{ cluster_security_groups }}"
        load_balancer: "{{ cluster_load_balancer }}"
        secondary_load_balancer: "{{ cluster_secondary_load_balancer }}"
        wait: "{{ cluster_wait }}"
        prune: "{{ cluster_prune }}"
        approved_plan: "{{ cluster_approved_plan }}"
      check_mode: true
      register: _cluster_plan
      changed_when: _cluster_previews | bool and _cluster_plan.changes | default([]) | length > 0

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: _cluster_has_work | bool

  always:
    - name: Publish the result
      ansible.builtin.import_tasks: publish.yml
