---
- name: The floor
  hosts: localhost
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Make one call
      one_call:
