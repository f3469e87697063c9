---
- name: Set cluster_facts
  vars:
    _cluster_last: "{{ _cluster_outcome | default(_cluster_plan | default({}), true) }}"
  ansible.builtin.set_fact:
    cluster_facts: "{{ _cluster_last | dict2items | selectattr('key', 'in', _cluster_fact_names) | items2dict }}"
    cluster_changes: "{{ _cluster_last.changes | default([]) }}"
    cluster_plan_checksum: "{{ _cluster_plan.plan_checksum | default('') }}"
    _cluster_applied: "{{ _cluster_last.applied | default(false) }}"
    _cluster_error: "{{ _cluster_last.msg | default('') if _cluster_last.failed | default(false) else '' }}"
    _cluster_plan: {}
    _cluster_outcome: {}

- name: Report
  when: cluster_facts | length > 0
  block:
    # Each cluster has a key of its own, as AWX merges artifacts at the top level only.
    - name: Publish the facts as an artifact
      ansible.builtin.set_stats:
        aggregate: false
        data: >-
          {{ {cluster_artifact_key or 'underlay_' ~ cluster_facts.cluster_name | regex_replace('[.-]', '_'):
              {'nat_gateway_ips': cluster_facts.nat_gateway_ips, 'plan_checksum': cluster_plan_checksum} | combine(cluster_facts)} }}

    - name: Write the report
      ansible.builtin.copy:
        content: "{{ cluster_facts | underlay.cloud.to_report }}"
        dest: "{{ _cluster_report_path }}"
        mode: "0644"
      when: _cluster_report_path | length > 0

    - name: Summarise
      ansible.builtin.debug:
        msg: "{{ lookup('ansible.builtin.template', 'summary.j2').splitlines() }}"
