---
requires_ansible: ">=2.16.0"
action_groups:
  aws:
    - cluster_network
    - cluster_network_info
    - load_balancer
    - load_balancer_member
    - nat_gateways
    - route_tables
    - security_groups
    - subnets
    - vpc
