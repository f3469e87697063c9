---
# The last node of a preview, approval, apply workflow. AWX hands it the preview's artifact as a variable.
- name: Apply the plan that was approved
  hosts: localhost
  gather_facts: false
  vars:
    preview: "{{ lookup('ansible.builtin.vars', 'underlay_' ~ cluster_name | trim | regex_replace('[.-]', '_')) }}"
    cluster_approved_plan: "{{ preview.plan_checksum }}"
  pre_tasks:
    # A survey's answer outranks the variable above, and an empty one would apply any plan.
    - name: Insist on the preview's plan
      ansible.builtin.assert:
        that: cluster_approved_plan == preview.plan_checksum
        fail_msg: cluster_approved_plan is not the preview's checksum. Take that question out of the workflow's survey.
        quiet: true
  roles:
    - role: underlay.cloud.cluster
