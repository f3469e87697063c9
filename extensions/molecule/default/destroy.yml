---
- name: Destroy
  hosts: localhost
  gather_facts: false
  pre_tasks:
    - name: Stay away from real accounts
      ansible.builtin.import_tasks: tasks/loopback.yml
  roles:
    - role: underlay.cloud.cluster
      cluster_name: molecule
      cluster_state: absent
  tasks:
    - name: Check that nothing is left
      ansible.builtin.assert:
        that:
          - cluster_facts.vpc.id is none
          - cluster_changes | length > 0
