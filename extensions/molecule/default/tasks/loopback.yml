---
- name: Insist on the emulator
  ansible.builtin.assert:
    that: lookup('ansible.builtin.env', 'AWS_ENDPOINT_URL') is match('http://127.0.0.1:')
    fail_msg: Run this scenario with make molecule, which starts the emulator.
    quiet: true
