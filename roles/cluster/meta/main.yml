---
galaxy_info:
  author: The underlay.cloud maintainers
  description: Builds, repairs and removes the AWS network under a Kubernetes cluster.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
  galaxy_tags: [aws, kubernetes, networking]
allow_duplicates: true
dependencies: []
