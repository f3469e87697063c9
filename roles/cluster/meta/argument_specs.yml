---
argument_specs:
  main:
    short_description: Build, repair or remove the AWS network under a Kubernetes cluster
    description:
      - Most variables are the options of M(underlay.cloud.cluster_network), which documents and checks their keys.
      - Those that are not text have the type C(raw) here, since a survey sends every answer as text, often empty.
      - The role sets C(cluster_facts), C(cluster_changes) and C(cluster_plan_checksum).
    options:
      cluster_name: {type: str, required: true, description: The cluster's name.}
      cluster_state: {type: str, default: present, description: V(present) or V(absent).}
      cluster_region: {type: str, description: The region. Otherwise from the environment.}
      cluster_tags: {type: raw, default: {}, description: A dictionary of tags for managed resources.}
      cluster_vpc: {type: raw, default: {}, description: A dictionary that describes or borrows the VPC.}
      cluster_routes: {type: raw, default: [], description: A list of extra routes.}
      cluster_zone_count: {type: raw, default: 3, description: The number of zones.}
      cluster_zones: {type: raw, default: [], description: A list of zones in place of a number.}
      cluster_subnets: {type: raw, default: [], description: A list of subnets in place of the default layout.}
      cluster_nat: {type: raw, default: {}, description: A dictionary with the NAT mode and addresses.}
      cluster_security_groups: {type: raw, default: {}, description: A dictionary of sources and rules and overrides.}
      cluster_load_balancer: {type: raw, default: {}, description: A dictionary that describes the API's load balancer.}
      cluster_secondary_load_balancer: {type: raw, default: {}, description: The same for a second one. Empty for none.}
      cluster_allow: {type: raw, default: [], description: A list of consents from V(lose_egress_ip) and V(change_endpoint).}
      cluster_wait: {type: raw, default: true, description: Whether to wait for NAT gateways and network load balancers.}
      cluster_prune: {type: raw, default: true, description: Whether to delete what is no longer wanted.}
      cluster_wait_timeout: {type: raw, description: The seconds that a task may wait. 600 by default.}
      cluster_tag_prefix: {type: str, default: underlay.cloud, description: The prefix of the owner tag.}
      cluster_preview: {type: raw, default: false, description: Whether to plan only as in check mode.}
      cluster_approved_plan: {type: str, default: "", description: The checksum of the only plan that may be applied.}
      cluster_report: {type: str, default: "", description: A path on the controller for a Markdown report.}
      cluster_artifact_key: {type: str, default: "", description: The artifact's key. C(underlay_<name>) by default.}
      cluster_python_interpreter: {type: str, description: The controller's Python that has boto3. Ansible's own by default.}
      cluster_profile: {type: str, description: A named AWS profile.}
      cluster_access_key: {type: str, description: The access key's id.}
      cluster_secret_key: {type: str, no_log: true, description: The secret key.}
      cluster_session_token: {type: str, no_log: true, description: The token of temporary credentials.}
      cluster_assume_role_arn: {type: str, description: A role to assume.}
      cluster_endpoint_url: {type: str, description: An endpoint in place of AWS's own.}
      cluster_validate_certs: {type: raw, description: Whether to check the endpoint's certificate.}
      cluster_aws_ca_bundle: {type: str, description: The CA bundle to check certificates with.}
