---
- name: The module alone
  hosts: localhost
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Reconcile
      underlay.cloud.cluster_network:
        cluster_name: "{{ cluster_name }}"
        state: "{{ cluster_state }}"
        tags: "{{ cluster_tags }}"
        subnets: "{{ cluster_subnets | default([]) }}"
        security_groups: "{{ cluster_security_groups }}"
