"""The Azure session. The SDK is imported here, and only once there is a load balancer to talk to."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import missing_required_lib

from .._engine.deadline import Deadline
from .._engine.errors import Failure
from .._engine.plan import Json

# Each option's environment variable, as azure.azcollection and AWX name them.
ENVIRONMENT = {
    "subscription_id": "AZURE_SUBSCRIPTION_ID",
    "client_id": "AZURE_CLIENT_ID",
    "secret": "AZURE_SECRET",
    "tenant": "AZURE_TENANT",
    "ad_user": "AZURE_AD_USER",
    "password": "AZURE_PASSWORD",
    "cloud_environment": "AZURE_CLOUD_ENVIRONMENT",
    "adfs_authority_url": "AZURE_ADFS_AUTHORITY_URL",
    "auth_source": "ANSIBLE_AZURE_AUTH_SOURCE",
}
# The resource manager and the authority of each cloud.
CLOUDS = {
    "azurecloud": ("https://management.azure.com", "login.microsoftonline.com"),
    "azurechinacloud": ("https://management.chinacloudapi.cn", "login.chinacloudapi.cn"),
    "azureusgovernment": ("https://management.usgovcloudapi.net", "login.microsoftonline.us"),
}
# The load balancer is busy with someone else's write. The SDK retries none of these for long.
BUSY = {"AnotherOperationInProgress", "RetryableError", "CanceledAndSupersededDueToAnotherOperation"}


class AzureError(Failure):
    def __init__(self, code: str, message: str) -> None:
        self.code = code
        super().__init__(f"Azure answered {code}: {message}")


class Azure:
    def __init__(self, params: Json, deadline: Deadline) -> None:
        try:
            from azure import identity
            from azure.core import exceptions
            from azure.mgmt.network import NetworkManagementClient
        except ImportError:
            raise Failure(missing_required_lib("azure-mgmt-network and azure-identity")) from None
        settings = {
            name: params[name] or os.environ.get(variable, "").strip() for name, variable in ENVIRONMENT.items()
        }
        if not settings["subscription_id"]:
            raise Failure("No Azure subscription is set. Set subscription_id or AZURE_SUBSCRIPTION_ID.")
        url, authority = _cloud(settings)
        self.deadline = deadline
        self.subscription = settings["subscription_id"]
        self._errors = exceptions
        self.network = NetworkManagementClient(
            _credential(identity, settings, authority),
            self.subscription,
            base_url=url,
            credential_scopes=[f"{url}/.default"],
            polling_interval=2,
        )

    def call(self, use: Callable[[], Any]) -> Any:
        try:
            return use()
        except self._errors.ClientAuthenticationError as error:
            raise Failure(f"Azure refused the credentials: {error.message.splitlines()[0]} Check them.") from None
        except self._errors.HttpResponseError as error:
            detail = error.error
            raise AzureError(
                detail.code if detail else str(error.status_code), detail.message if detail else error.reason
            ) from None
        except self._errors.AzureError as error:
            raise Failure(f"Cannot reach Azure: {error.message}. Check cloud_environment and the network.") from None

    def write(self, begin: Callable[[], Any]) -> Any:
        """Start a long-running operation and see it through, again while the load balancer is busy."""
        for _waited in self.deadline.attempts():
            try:
                poller = self.call(begin)
                self.call(lambda: poller.wait(self.deadline.remaining))  # noqa: B023 (called at once)
                if not poller.done():
                    raise self.deadline.timeout("Azure to finish the operation")
                return self.call(poller.result)
            except AzureError as error:
                if error.code not in BUSY:
                    raise
        raise self.deadline.timeout("another operation on the load balancer to finish")


def _cloud(settings: Json) -> tuple[str, str]:
    name = settings["cloud_environment"] or "AzureCloud"
    if name.lower() in CLOUDS:
        url, authority = CLOUDS[name.lower()]
        return url, settings["adfs_authority_url"] or authority
    if name.startswith("https://") and settings["adfs_authority_url"]:
        return name.rstrip("/"), settings["adfs_authority_url"]
    raise Failure(
        "cloud_environment: wanted AzureCloud, AzureChinaCloud, AzureUSGovernment, or a resource manager's https URL "
        f"together with adfs_authority_url, found {name!r}."
    )


def _credential(identity: Any, settings: Json, authority: str) -> Any:
    """Only the identity that was asked for: a chain of fallbacks could end in the wrong tenant."""
    source = settings["auth_source"].lower()
    if source == "cli":
        return identity.AzureCliCredential()
    if source == "msi":
        return identity.ManagedIdentityCredential(client_id=settings["client_id"] or None)
    # A private cloud's authority is unknown to Microsoft's directory of them.
    options = {"authority": authority, "disable_instance_discovery": bool(settings["adfs_authority_url"])}
    try:
        if settings["client_id"] and settings["secret"] and settings["tenant"]:
            return identity.ClientSecretCredential(
                settings["tenant"], settings["client_id"], settings["secret"], **options
            )
        if settings["client_id"] and settings["ad_user"] and settings["password"]:
            tenant = settings["tenant"] or "organizations"
            return identity.UsernamePasswordCredential(
                settings["client_id"], settings["ad_user"], settings["password"], tenant_id=tenant, **options
            )
    except ValueError as error:
        raise Failure(f"The Azure credentials cannot be used: {error}") from None
    raise Failure(
        "No Azure credentials were found. Set client_id, secret and tenant (AZURE_CLIENT_ID, AZURE_SECRET, "
        "AZURE_TENANT), "
        "or set auth_source to cli or msi."
    )
