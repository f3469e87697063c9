---
# AWX installs this when it syncs the project, so that the playbooks can find the collection that they are in.
collections:
  - source: .
    type: dir
