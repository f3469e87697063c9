---
# Run with -e manifest=FILE. To take over from Cluster API, see docs/cluster-api.md.
- name: Build the network that an AWSCluster describes
  hosts: localhost
  gather_facts: false
  vars:
    manifest: manifests.yaml
    options: >-
      {{ lookup('ansible.builtin.file', manifest) | from_yaml_all | select | selectattr('kind', 'eq', 'AWSCluster')
         | first | underlay.cloud.from_awscluster }}
  tasks:
    - name: Read the manifest
      ansible.builtin.set_fact:
        wanted: "{{ options }}"

    - name: Build the network
      ansible.builtin.include_role:
        name: underlay.cloud.cluster
      vars:
        cluster_name: "{{ wanted.cluster_name }}"
        cluster_region: "{{ wanted.region | default('') }}"
        cluster_tags: "{{ wanted.tags }}"
        cluster_vpc: "{{ wanted.vpc }}"
        cluster_zone_count: "{{ wanted.zone_count }}"
        cluster_subnets: "{{ wanted.subnets }}"
        cluster_security_groups: "{{ wanted.security_groups }}"
        cluster_load_balancer: "{{ wanted.load_balancer }}"
        cluster_secondary_load_balancer: "{{ wanted.secondary_load_balancer | default({}) }}"
