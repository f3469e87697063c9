"""The steps that AWS changes are made of. Each is safe to interrupt, and rides out eventual consistency."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from .._engine.errors import Failure
from .._engine.plan import Json, Step
from .client import ATTEMPTS, Aws
from .faults import CONFLICTS, AwsError, ReplyLost

Outputs: TypeAlias = Mapping[str, str]

# How long to look for the result of a create whose reply was lost, before deciding that it never happened.
LOOK_SECONDS = 30


def write(aws: Aws, service: str, operation: str, params: Json) -> Json:
    """Make one write, again while AWS says "not yet". The reply is empty if it had been done already."""
    try:
        return aws.patiently(lambda: aws.call(service, operation, **params))
    except AwsError as error:
        if error.done_already:
            return {}
        raise


def call(service: str, operation: str, **params: Any) -> Step:
    def run(aws: Aws, resolved: Json) -> None:
        write(aws, service, operation, resolved)

    return Step(run, params)


def ec2(operation: str, **params: Any) -> Step:
    return call("ec2", operation, **params)


def create_with_token(operation: str, key: str, **params: Any) -> Step:
    """Create the EC2 resource that the reply holds under `key`."""

    def run(aws: Aws, resolved: Json) -> Outputs:
        # A fresh token for each run: an old one would bring back a gateway that has since been deleted.
        reply = write(aws, "ec2", operation, {**resolved, "ClientToken": str(uuid.uuid4())})
        return {"id": reply[key][f"{key}Id"]}

    return Step(run, params)


def create(
    service: str,
    operation: str,
    outputs: Callable[[Json], Outputs],
    look: Callable[[Aws, Json], Outputs | None],
    **params: Any,
) -> Step:
    """Create something that takes no token. `look` finds it if the reply is lost, so it is never made twice."""

    def run(aws: Aws, resolved: Json) -> Outputs:
        for _attempt in range(ATTEMPTS):
            try:
                return outputs(write(aws, service, operation, resolved))
            except (ReplyLost, AwsError) as error:
                if isinstance(error, AwsError) and error.code not in CONFLICTS:
                    raise
                for waited in aws.deadline.attempts():
                    if (found := look(aws, resolved)) is not None:
                        return found
                    if waited >= LOOK_SECONDS:
                        break
                if isinstance(error, AwsError) or aws.deadline.expired:
                    raise
                last = str(error)
        raise Failure(f"{last} That happened {ATTEMPTS} times. Run again later.")

    return Step(run, params)


def create_tagged(operation: str, key: str, id_key: str, match: Mapping[str, str], **params: Any) -> Step:
    """Create an EC2 resource that takes no token. It is recognised by its tags and by the fields in `match`.

    `key` names the resource in AWS's replies, and `match` maps its fields to the parameters that they equal.
    """
    listed = f"{key}es" if key.endswith("s") else f"{key}s"
    describe = "describe" + "".join(f"_{char.lower()}" if char.isupper() else char for char in listed)

    def outputs(item: Json) -> Outputs:
        item = item.get(key, item)
        return {"id": item[id_key], **({"public_ip": item["PublicIp"]} if "PublicIp" in item else {})}

    def look(aws: Aws, sent: Json) -> Outputs | None:
        tags = sent["TagSpecifications"][0]["Tags"]
        owner = {f"tag:{tag['Key']}": ["owned"] for tag in tags if tag["Value"] == "owned"}
        for item in aws.find(describe, listed, dict(owner)):
            if all(tag in item["Tags"] for tag in tags) and all(item[a] == sent[b] for a, b in match.items()):
                return outputs(item)
        return None

    return create("ec2", operation, outputs, look, **params)


def reading(run: Callable[[Aws, Json], Outputs | None], **params: Any) -> Step:
    return Step(run, params, writes=False)
