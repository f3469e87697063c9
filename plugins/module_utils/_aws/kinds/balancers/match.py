"""Pairs each wanted load balancer with the one that exists for it."""

from __future__ import annotations

from collections.abc import Callable

from ...._engine.errors import Failure
from ...observe.balancers import Balancer
from ...spec.balancers import BalancerSpec
from ..site import Site


def match(site: Site) -> dict[BalancerSpec, Balancer | None]:
    existing = list(site.cloud.balancers or ())
    matched: dict[BalancerSpec, Balancer | None] = {
        wanted: None for wanted in site.spec.balancers if wanted.type != "none"
    }

    def claim(fits: Callable[[BalancerSpec, Balancer], bool]) -> None:
        for wanted in sorted(matched, key=lambda wanted: not wanted.named):
            free = (b for b in existing if b.type == wanted.type and b not in matched.values() and fits(wanted, b))
            matched[wanted] = matched[wanted] or next(free, None)

    claim(lambda wanted, b: same_name(wanted, b) and (wanted.named or b.scheme == wanted.scheme))
    # With no name given, one of ours of that type and scheme will do. So a secondary can be promoted as it is.
    claim(lambda wanted, b: not wanted.named and b.managed and b.vpc_id == site.vpc.id and b.scheme == wanted.scheme)
    claim(same_name)
    for wanted, found in matched.items():
        _check(site, wanted, found, [b for b in existing if same_name(wanted, b)])
    return matched


def same_name(wanted: BalancerSpec, found: Balancer) -> bool:
    return wanted.name.lower() == found.name.lower()


def _check(site: Site, wanted: BalancerSpec, found: Balancer | None, namesakes: list[Balancer]) -> None:
    if not found:
        for other in namesakes:
            shares_names = (other.type == "classic") == (wanted.type == "classic")
            if shares_names or (wanted.named and not other.managed):
                raise Failure(
                    f"{wanted.option}: wanted a {wanted.type} load balancer named {wanted.name!r}, found that "
                    "name taken "
                    f"by one of type {other.type} ({other.dns_name}). Give that type to use it, or another name."
                )
        return
    others = [
        key for key, value in found.tags.items() if key.startswith(site.spec.tags.key("cluster/")) and value == "owned"
    ]
    elsewhere = found.vpc_id != site.vpc.id
    if (found.managed and elsewhere) or (not found.managed and not wanted.named and (elsewhere or others)):
        raise Failure(
            f"{wanted.option}: the name {wanted.name!r} is taken by a load balancer in {found.vpc_id} that does not "
            "serve this network. Give another name."
        )
