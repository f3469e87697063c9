---
- name: Reconcile the cluster's network from the controller
  delegate_to: localhost
  become: false
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_pipelining: true
    ansible_python_interpreter: "{{ cluster_python_interpreter | default('', true) | trim or ansible_playbook_python }}"
  block:
    - name: Check the variables that no module sees
      ansible.builtin.assert:
        that:
          - _cluster_preview_is_on | bool or _cluster_preview_is_off | bool
          - _cluster_report_fits | bool
        fail_msg: >-
          {{ 'cluster_preview: wanted true or false, found ' ~ cluster_preview | to_json ~ '.' if _cluster_report_fits | bool
             else 'cluster_report: wanted a file in a folder that exists, found ' ~ _cluster_report_path ~ '.' }}
        quiet: true

    - name: Plan the network
      underlay.cloud.cluster_network:
        cluster_name: "{{ cluster_name }}"
      module_defaults:
        underlay.cloud.cluster_network: "{{ _cluster_network_options }}"
      check_mode: true
      register: _cluster_plan
      changed_when: _cluster_previews | bool and _cluster_plan.changes | default([]) | length > 0

    # Included, because each skipped task would slow a rerun down.
    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: _cluster_has_work | bool

  always:
    - name: Publish the result
      ansible.builtin.import_tasks: publish.yml
