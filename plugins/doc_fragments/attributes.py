# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reads the cloud, and reports the changes that a real run would make.
    support: full
  diff_mode:
    description: Shows each change, field by field.
    support: full
"""
