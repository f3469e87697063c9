---
# Run with -e cluster_name=... -e manifest=FILE, for a network that exists.
- name: Write an externally managed AWSCluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look the network up
      underlay.cloud.cluster_network_info:
        cluster_name: "{{ cluster_name }}"
      register: network

    - name: Write the manifest
      ansible.builtin.copy:
        content: "{{ network | underlay.cloud.to_awscluster | to_nice_yaml(indent=2) }}"
        dest: "{{ manifest | realpath }}"
        mode: "0644"

    - name: Show the groups for the machine templates
      ansible.builtin.debug:
        msg:
          control_plane: "{{ ['controlplane', 'node', 'lb'] | map('extract', network.security_groups, 'id') | list }}"
          workers: "{{ ['node', 'lb'] | map('extract', network.security_groups, 'id') | list }}"
