---
# The last node of a preview, approval, apply workflow. AWX hands it the preview's artifact as a variable.
- name: Apply the plan that was approved
  hosts: localhost
  gather_facts: false
  roles:
    - role: underlay.cloud.cluster
      cluster_approved_plan: "{{ lookup('ansible.builtin.vars', 'underlay_' ~ cluster_name | trim | regex_replace('[.-]', '_')).plan_checksum }}"
