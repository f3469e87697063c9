---
# Needs amazon.aws. Run with -e cluster_name=... -e image_id=ami-...
- name: Launch control plane instances into the network, and register them
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/aws:
      region: eu-west-1
    group/underlay.cloud.aws:
      region: eu-west-1
  roles:
    - role: underlay.cloud.cluster
  tasks:
    - name: Launch one in each private subnet
      amazon.aws.ec2_instance:
        name: "{{ cluster_name }}-control-plane-{{ item.zone }}"
        image_id: "{{ image_id }}"
        instance_type: t3.large
        vpc_subnet_id: "{{ item.id }}"
        security_groups: "{{ ['controlplane', 'node', 'lb'] | map('extract', cluster_facts.security_groups, 'id') | list }}"
        tags: "{{ {'kubernetes.io/cluster/' ~ cluster_name: 'owned'} }}"
        state: running
      loop: "{{ cluster_facts.subnets | rejectattr('public') | list }}"
      loop_control:
        label: "{{ item.zone }}"
      register: machines

    - name: Register them, if the cluster has a load balancer
      underlay.cloud.load_balancer_member:
        name: "{{ cluster_facts.load_balancer.name | default('') }}"
        instances: "{{ machines.results | map(attribute='instance_ids') | flatten }}"
