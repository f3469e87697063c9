---
- name: Set cluster_facts
  vars:
    _cluster_made: "{{ _cluster_results | selectattr('applied', 'defined') | selectattr('applied') | list }}"
    _cluster_latest: >-
      {{ [_cluster_final_result | default({}), _cluster_reread | default({}), _cluster_plan | default({})]
         | selectattr('conditions', 'defined') | first | default({}) }}
  ansible.builtin.set_fact:
    cluster_facts: "{{ _cluster_latest | dict2items | selectattr('key', 'in', _cluster_fact_names) | items2dict }}"
    cluster_changes: >-
      {{ _cluster_made | map(attribute='changes') | flatten(1) | sort(attribute='kind,name,action', case_sensitive=true)
         if _cluster_made else _cluster_latest.changes | default([]) if _cluster_planned_only | bool else [] }}
    cluster_plan_checksum: "{{ _cluster_plan.plan_checksum | default('') }}"
    _cluster_failed: "{{ (_cluster_results + [_cluster_plan]) | select('failed') | list | length > 0 }}"
    _cluster_follows: "{{ _cluster_leader if _cluster_has_work | bool and not _cluster_applies | bool else '' }}"
    _cluster_outcome: "{{ 'planned' if _cluster_planned_only | bool else 'made' }}"
    # Nothing of this run may reach the next one on this host.
    _cluster_plan: {}
    _cluster_reread: {}
    _cluster_vpc_result: {}
    _cluster_subnets_result: {}
    _cluster_nat_result: {}
    _cluster_groups_result: {}
    _cluster_routes_result: {}
    _cluster_balancer_result: {}
    _cluster_final_result: {}

- name: Take the result of the host that applied
  ansible.builtin.set_fact:
    cluster_facts: "{{ hostvars[_cluster_follows].cluster_facts }}"
    cluster_changes: "{{ hostvars[_cluster_follows].cluster_changes }}"
  when: _cluster_follows | length > 0
  failed_when: hostvars[_cluster_follows]._cluster_failed | bool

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
        dest: "{{ cluster_report | trim }}"
        mode: "0644"
      when: cluster_report | default('', true) | trim | length > 0

    - name: Summarise
      ansible.builtin.debug:
        msg: "{{ lookup('ansible.builtin.template', 'summary.j2').splitlines() }}"
