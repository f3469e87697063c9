---
# An empty value takes the module's default. docs/variables.md shows those.
cluster_state: present
cluster_tags: {}
cluster_vpc: {}
cluster_routes: []
cluster_zone_count: 3
cluster_zones: []
cluster_subnets: []
cluster_nat: {}
cluster_security_groups: {}
cluster_load_balancer: {}
cluster_secondary_load_balancer: {}
cluster_allow: []
cluster_wait: true
cluster_prune: true
cluster_tag_prefix: underlay.cloud
cluster_preview: false
cluster_approved_plan: ""
cluster_report: ""
cluster_artifact_key: ""
cluster_python_interpreter: "{{ ansible_playbook_python }}"
