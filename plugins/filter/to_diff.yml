---
DOCUMENTATION:
  name: to_diff
  version_added: 0.1.0
  short_description: Turn a list of changes into text for people
  description:
    - The text is what C(--diff) shows.
  author: The underlay.cloud maintainers (!UNKNOWN)
  options:
    _input:
      description: C(cluster_changes), or a module's C(changes).
      type: list
      elements: dict
      required: true

EXAMPLES: |
  - name: Show what changed
    ansible.builtin.debug:
      msg: "{{ cluster_changes | underlay.cloud.to_diff }}"

RETURN:
  _value:
    description: One block of lines for each change.
    type: str
