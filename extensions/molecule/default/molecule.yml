---
# Run through the emulator: make molecule
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
platforms: []
prerun: false
scenario:
  test_sequence: [converge, idempotence, verify, destroy]
