---
- name: Reconcile cluster networks
  hosts: "{{ cluster_hosts | default('localhost', true) }}"
  gather_facts: false
  roles:
    - role: underlay.cloud.cluster
