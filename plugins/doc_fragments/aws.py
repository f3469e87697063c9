# Copyright: The underlay.cloud maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  region:
    description: The AWS region. Otherwise E(AWS_REGION), E(AWS_DEFAULT_REGION) or the profile's.
    type: str
    aliases: [aws_region]
  profile:
    description:
      - A named AWS profile. Otherwise E(AWS_PROFILE).
      - It cannot be combined with access keys. Either one, given as an option, outranks the environment.
    type: str
    aliases: [aws_profile]
  access_key:
    description: The access key's id. Otherwise E(AWS_ACCESS_KEY_ID) or E(AWS_ACCESS_KEY).
    type: str
    aliases: [aws_access_key_id, aws_access_key]
  secret_key:
    description: The secret key. Otherwise E(AWS_SECRET_ACCESS_KEY) or E(AWS_SECRET_KEY).
    type: str
    aliases: [aws_secret_access_key, aws_secret_key]
  session_token:
    description: The token of temporary credentials. Otherwise E(AWS_SESSION_TOKEN) or E(AWS_SECURITY_TOKEN).
    type: str
    aliases: [aws_session_token]
  endpoint_url:
    description: An endpoint to use in place of AWS's own. Otherwise E(AWS_URL) or E(AWS_ENDPOINT_URL).
    type: str
    aliases: [aws_endpoint_url]
  validate_certs:
    description: Whether to check the endpoint's certificate.
    type: bool
    default: true
  aws_ca_bundle:
    description: The CA bundle to check certificates with. Otherwise E(AWS_CA_BUNDLE).
    type: path
  assume_role_arn:
    description: A role to assume with the other credentials. Its session is renewed during long waits.
    type: str
  wait_timeout:
    description: The seconds that the task may spend waiting and retrying, in all.
    type: int
    default: 600
requirements:
  - python >= 3.10
  - boto3 >= 1.34.27
  - botocore >= 1.34.27
notes:
  - C(module_defaults) for C(group/aws) do not reach this module. Use C(group/underlay.cloud.aws).
  - This module has been tested on an emulator, and has never run on real AWS.
"""
