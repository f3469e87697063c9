---
DOCUMENTATION:
  name: to_report
  version_added: 0.1.0
  short_description: Turn a cluster's facts into a Markdown report
  description:
    - The report has a Mermaid diagram in which borrowed parts are marked.
  author: The underlay.cloud maintainers (!UNKNOWN)
  options:
    _input:
      description: C(cluster_facts), or the result of M(underlay.cloud.cluster_network).
      type: dict
      required: true

EXAMPLES: |
  - name: Show the report
    ansible.builtin.debug:
      msg: "{{ cluster_facts | underlay.cloud.to_report }}"

RETURN:
  _value:
    description: Markdown.
    type: str
