---
# A play of ten machines with one cluster_name must build one network, while a fleet builds one for each host.
- name: Group the hosts by cluster
  ansible.builtin.group_by:
    key: _underlay_{{ _cluster_plan.cluster_key }}
  changed_when: false
  when: ansible_play_batch | length > 1

- name: Choose the host that applies
  ansible.builtin.set_fact:
    _cluster_leader: >-
      {{ groups['_underlay_' ~ _cluster_plan.cluster_key] | default([]) | select('in', ansible_play_batch)
         | map('extract', hostvars) | selectattr('_cluster_plan.cluster_key', 'defined')
         | selectattr('_cluster_plan.cluster_key', 'eq', _cluster_plan.cluster_key)
         | map(attribute='inventory_hostname') | first | default(inventory_hostname) }}
