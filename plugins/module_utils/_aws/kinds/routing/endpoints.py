"""Gateway endpoints, attached to the managed route tables."""

from __future__ import annotations

from ...._engine.errors import Failure
from ...._engine.plan import Edit, Json, Step, Value
from ...client import Aws
from ...observe.network import Endpoint
from ...steps import create_with_token, ec2, write
from ...tags import on_create
from ..site import Site, only


def plan(site: Site, table_ids: list[Value]) -> None:
    if "vpc" not in site.spec.parts | site.spec.given:
        return  # Nothing was said about endpoints.
    services = [f"com.amazonaws.{site.cloud.region}.{service}" for service in site.spec.vpc.gateway_endpoints]
    if services and not table_ids:
        raise Failure("vpc.gateway_endpoints needs a managed subnet: borrowed route tables are never changed. Drop it.")
    ours = [endpoint for endpoint in site.ours(site.cloud.endpoints) if endpoint.live]
    tags = site.spec.tags.wanted(None, "common")
    for service in services:
        if found := only(f"endpoint for {service}", [endpoint for endpoint in ours if endpoint.service == service]):
            _repair(site, found, table_ids, tags)
            continue
        step = create_with_token(
            "create_vpc_endpoint",
            "VpcEndpoint",
            VpcId=site.vpc.id,
            ServiceName=service,
            VpcEndpointType="Gateway",
            RouteTableIds=table_ids,
            TagSpecifications=on_create("vpc-endpoint", tags),
        )
        site.plan.create("vpc_endpoint", service, {"route_table_ids": table_ids, "tags": tags}, [step])
    for endpoint in ours:
        if endpoint.service not in services:
            _delete(site, endpoint)


def _repair(site: Site, found: Endpoint, table_ids: list[Value], tags: dict[str, str]) -> None:
    # A borrowed table that someone attached stays attached.
    going = sorted(
        t.id for t in site.ours(site.cloud.route_tables) if t.id in found.table_ids and t.id not in table_ids
    )
    coming = [id_ for id_ in table_ids if id_ not in found.table_ids]
    edits = site.spec.tags.edits(found.id, found.tags, tags)
    if coming or going:
        lists = {key: ids for key, ids in (("AddRouteTableIds", coming), ("RemoveRouteTableIds", going)) if ids}
        after = [*sorted(found.table_ids.difference(going)), *coming]
        step = ec2("modify_vpc_endpoint", VpcEndpointId=found.id, **lists)
        edits.append(Edit("route_table_ids", sorted(found.table_ids), after, [step]))
    site.plan.update("vpc_endpoint", found.service, found, edits, frees=going)


def _delete(site: Site, endpoint: Endpoint) -> None:
    def run(aws: Aws, params: Json) -> None:
        # This call reports a refusal in a successful reply.
        for refused in write(aws, "ec2", "delete_vpc_endpoints", params).get("Unsuccessful", []):
            if not refused["Error"]["Code"].endswith("NotFound"):
                raise Failure(f"AWS answered {refused['Error']['Code']}: {refused['Error'].get('Message')}")

    before, steps = {"route_table_ids": sorted(endpoint.table_ids)}, [Step(run, {"VpcEndpointIds": [endpoint.id]})]
    site.plan.delete(
        "vpc_endpoint", endpoint.service, endpoint, before, steps, frees=[endpoint.vpc_id, *endpoint.table_ids]
    )


def remove(site: Site) -> None:
    for endpoint in site.cloud.endpoints:
        if endpoint.managed and endpoint.live:
            _delete(site, endpoint)
