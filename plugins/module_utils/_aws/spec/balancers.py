"""The wanted load balancers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..._engine.errors import Failure
from ..._engine.plan import Json
from .. import names, options
from . import values

_SECTION = options.LOAD_BALANCERS["load_balancer"]


class HealthCheck(NamedTuple):
    protocol: str
    port: int
    path: str | None
    interval: int
    timeout: int
    healthy_threshold: int
    unhealthy_threshold: int


@dataclass(frozen=True)
class ListenerSpec:
    port: int
    target_port: int
    health_check: HealthCheck


@dataclass(frozen=True)
class BalancerSpec:
    option: str
    type: str
    scheme: str
    name: str
    named: bool
    endpoint: tuple[str, int] | None
    subnets: tuple[str, ...]
    # The API server's comes first.
    listeners: tuple[ListenerSpec, ...]
    cross_zone: bool
    idle_timeout: int
    preserve_client_ip: bool
    additional_security_groups: tuple[str, ...]

    @property
    def port(self) -> int:
        return self.listeners[0].port


def parse_balancers(params: Json, cluster: str) -> tuple[BalancerSpec, ...]:
    """The primary, which may be of type none, and then the secondary if there is one."""
    primary = _balancer("load_balancer", options.with_defaults(_SECTION, params.get("load_balancer")), cluster)
    given = params.get("secondary_load_balancer")
    if not given or given["type"] == "none":
        return (primary,)
    secondary = _balancer("secondary_load_balancer", given, f"{cluster}-secondary")
    if (secondary.type, secondary.name.lower()) == (primary.type, primary.name.lower()):
        raise values.invalid("secondary_load_balancer.name", "another name than the primary's", secondary.name)
    return primary, secondary


def balancer_name(option: str, name: str) -> str:
    wanted = "1 to 32 letters, digits and inner hyphens"
    return values.matching(option, name, r"[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?", wanted)


def _balancer(option: str, given: Json, seed: str) -> BalancerSpec:
    type_ = given["type"]
    name = balancer_name(f"{option}.name", given["name"]) if given["name"] else names.load_balancer(seed)
    if type_ == "nlb" and name.lower().startswith("internal-"):
        if given["name"]:
            raise values.invalid(f"{option}.name", "a name that does not start with internal-", name)
        name = names.hashed_load_balancer(seed)
    for key, only_for in (("endpoint", "none"), ("idle_timeout", "classic"), ("preserve_client_ip", "nlb")):
        if given[key] and type_ not in (only_for, "none"):
            raise Failure(f"{option}.{key} is for type {only_for}, but the type is {type_}. Drop one of them.")
    port = values.within(f"{option}.port", given["port"], 1, 65535)
    listeners = [_listener(option, type_, port, names.API_SERVER_PORT, given["health_check"])]
    for index, extra in enumerate(values.at_most(f"{option}.listeners", given["listeners"], 49)):
        at = f"{option}.listeners[{index}]"
        if values.within(f"{at}.port", extra["port"], 1, 65535) in (listener.port for listener in listeners):
            raise values.invalid(f"{at}.port", "a port that no other listener has", extra["port"])
        if extra["health_check"] and type_ == "classic":
            raise Failure(f"{at}.health_check: a classic load balancer has one health check in all. Use type nlb.")
        target = extra["port"] if extra["target_port"] is None else extra["target_port"]
        values.within(f"{at}.target_port", target, 1, 65535)
        listeners.append(_listener(at, type_, extra["port"], target, extra["health_check"]))
    idle_timeout = 600 if given["idle_timeout"] is None else given["idle_timeout"]
    groups = values.at_most(f"{option}.additional_security_groups", given["additional_security_groups"], 4)
    return BalancerSpec(
        option=option,
        type=type_,
        scheme=given["scheme"],
        name=name,
        named=bool(given["name"]),
        endpoint=_endpoint(f"{option}.endpoint", given["endpoint"], port) if given["endpoint"] else None,
        subnets=tuple(
            dict.fromkeys(s.lower() if s.lower().startswith("subnet-") else s for s in given["subnets"] or ())
        ),
        listeners=tuple(listeners),
        cross_zone=given["cross_zone"],
        idle_timeout=values.within(f"{option}.idle_timeout", idle_timeout, 1, 4000),
        preserve_client_ip=given["preserve_client_ip"],
        additional_security_groups=values.resource_ids(f"{option}.additional_security_groups", groups, "sg"),
    )


def _endpoint(option: str, text: str, port: int) -> tuple[str, int]:
    pattern = r"(https://)?[a-z0-9]([a-z0-9.-]{0,252})(:[0-9]{1,5})?/?"
    text = values.matching(option, text.lower(), pattern, "a host name, or host:port")
    host, _colon, own_port = text.removeprefix("https://").rstrip("/").partition(":")
    return host, values.within(option, int(own_port or port), 1, 65535)


def _listener(option: str, type_: str, port: int, target_port: int, health: Json | None) -> ListenerSpec:
    option = f"{option}.health_check"
    given = options.with_defaults(_SECTION["options"]["health_check"], health)
    protocol = given["protocol"].upper()
    if protocol == "SSL" and type_ == "nlb":
        raise values.invalid(f"{option}.protocol", "tcp, http or https on a network load balancer", "ssl")
    path = None
    if protocol.startswith("HTTP"):
        default = "/readyz" if target_port == names.API_SERVER_PORT else "/"
        path = values.matching(f"{option}.path", given["path"] or default, r"/[!-~]{0,1000}", "a path such as /readyz")
    elif given["path"]:
        raise Failure(
            f"{option}.path is for http and https, but the protocol is {given['protocol']}. Drop one of them."
        )
    check = HealthCheck(
        protocol,
        values.within(f"{option}.port", target_port if given["port"] is None else given["port"], 1, 65535),
        path,
        values.within(f"{option}.interval", given["interval"], 5, 300),
        values.within(f"{option}.timeout", given["timeout"], 2, 60 if type_ == "classic" else 120),
        values.within(f"{option}.healthy_threshold", given["healthy_threshold"], 2, 10),
        values.within(f"{option}.unhealthy_threshold", given["unhealthy_threshold"], 2, 10),
    )
    if check.timeout > check.interval - (type_ == "classic"):
        raise values.invalid(f"{option}.timeout", f"less than the interval of {check.interval}", check.timeout)
    return ListenerSpec(port, target_port, check)
