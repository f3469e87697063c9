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
