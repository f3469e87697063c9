"""Turns the connection options and the environment into a boto3 session."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from ansible.module_utils.basic import missing_required_lib

from .._engine.errors import Failure
from .._engine.plan import Json

try:
    import boto3
    import botocore.credentials
    import botocore.exceptions
    import botocore.session

    HAS_BOTO3 = True
except ImportError:
    HAS_BOTO3 = False

# The first that takes a client token on CreateRouteTable.
OLDEST_BOTOCORE = (1, 34, 27)


def _environment(*names: str) -> str | None:
    # Not Ansible's env_fallback: that masks the value throughout the result, so a
    # secret such as "test" would corrupt every fact that contains the word.
    return next((os.environ[name].strip() for name in names if os.environ.get(name, "").strip()), None)


class Connection(NamedTuple):
    session: Any
    client_options: Json
    # Tells one way into AWS from another, without a call and without a secret.
    origin: str


def connect(params: Json) -> Connection:
    if not HAS_BOTO3:
        raise Failure(missing_required_lib("boto3"))
    if tuple(map(int, botocore.__version__.split(".")[:3])) < OLDEST_BOTOCORE:
        raise Failure(f"Wanted botocore 1.34.27 or later, found {botocore.__version__}. Upgrade boto3.")
    # botocore takes an empty AWS_PROFILE for the name of a profile.
    for name in [name for name, value in os.environ.items() if name.startswith("AWS_") and not value.strip()]:
        del os.environ[name]
    region = params["region"] or _environment("AWS_REGION", "AWS_DEFAULT_REGION")
    client_options = {
        "endpoint_url": params["endpoint_url"] or _environment("AWS_URL"),
        "verify": (params["aws_ca_bundle"] or None) if params["validate_certs"] else False,
    }
    identity = _identity(params)
    try:
        session = boto3.Session(botocore_session=_core_session(), region_name=region and region.lower(), **identity)
        if not session.region_name:
            raise Failure("No AWS region is set. Set cluster_region (region, on a module) or AWS_REGION.")
        if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", session.region_name):
            raise Failure(f"region: wanted a name such as eu-west-1, found {session.region_name!r}.")
        if session.get_credentials() is None:
            raise Failure(
                "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile."
            )
    except botocore.exceptions.ProfileNotFound as error:
        raise Failure(f"{error}. Create it, or name no profile to use the keys in the environment.") from None
    except botocore.exceptions.BotoCoreError as error:
        raise Failure(f"The AWS configuration cannot be used: {error}") from None
    if params["assume_role_arn"]:
        session = _assume(session, params["assume_role_arn"], client_options)
    account = params["assume_role_arn"] or identity.get("aws_access_key_id") or identity["profile_name"]
    return Connection(session, client_options, f"{client_options['endpoint_url']} {account} {session.region_name}")


def _core_session() -> Any:
    core = botocore.session.get_session()
    loader = core.get_component("data_loader")
    # To check a service's name, botocore walks some 400 folders, once for each type of model. Their names will do.
    loader.list_available_services = lambda type_name: os.listdir(loader.BUILTIN_DATA_PATH)
    return core


def _identity(params: Json) -> Json:
    """Options outrank the environment as a whole, so that halves of two identities never meet."""
    profile, key, secret, token = (params[name] for name in ("profile", "access_key", "secret_key", "session_token"))
    if not (profile or key or secret):
        profile = _environment("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
        key = _environment("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY")
        secret = _environment("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY")
        token = token or _environment("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN")
    if profile and key:
        raise Failure(f"Both the profile {profile!r} and access keys are set, so the account is unclear. Drop one.")
    if bool(key) != bool(secret):
        raise Failure("Only half of the AWS credentials are set. Give the access key and the secret key together.")
    if key:
        return {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
    return {"profile_name": profile}


def _assume(source: Any, role_arn: str, client_options: Json) -> Any:
    if not re.fullmatch(r"arn:[\w-]+:iam::\d{12}:role/.+", role_arn):
        raise Failure(f"assume_role_arn: wanted arn:aws:iam::<account>:role/<name>, found {role_arn!r}.")
    fetcher = botocore.credentials.AssumeRoleCredentialFetcher(
        lambda service, **keys: source.client(service, **keys, **client_options),
        source.get_credentials(),
        role_arn,
        extra_args={"RoleSessionName": "underlay.cloud"},
    )

    class Assumed:
        METHOD = "assume-role"

        def load(self) -> Any:
            return botocore.credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, self.METHOD)

    core = _core_session()
    core.register_component("credential_provider", botocore.credentials.CredentialResolver([Assumed()]))
    return boto3.Session(botocore_session=core, region_name=source.region_name)
