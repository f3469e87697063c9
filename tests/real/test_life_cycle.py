"""The life cycle on the real account in the environment. It costs money: see docs/guarantees.md."""

import os
import uuid

import pytest

from tests.support.modules import assert_predicted, run_module

ALLOW = ["lose_egress_ip", "change_endpoint"]
STAGES = [
    {"zone_count": 2, "tags": {"purpose": "underlay test"}},
    {
        "zone_count": 2,
        "nat": {"mode": "single"},
        "vpc": {"ipv6": True, "gateway_endpoints": ["s3"]},
        "secondary_load_balancer": {"type": "nlb"},
    },
    {
        "zone_count": 1,
        "nat": {"mode": "single"},
        "load_balancer": {"type": "nlb"},
        "security_groups": {"cni": "cilium"},
    },
]


def life_cycle():
    cluster = {"cluster_name": f"underlay-test-{uuid.uuid4().hex[:8]}", "wait_timeout": 1800, "allow": ALLOW}
    print(f"If this is killed, remove the cluster {cluster['cluster_name']} with state absent.")
    try:
        for stage in STAGES:
            preview = run_module("cluster_network", {**cluster, **stage}, check=True)
            result = run_module("cluster_network", {**cluster, **stage})
            assert (result.error, result["ready"]) == ("", True)
            assert_predicted(preview["changes"], result["changes"])
            again = run_module("cluster_network", {**cluster, **stage})
            assert (again["changes"], again["nat_gateway_ips"]) == ([], result["nat_gateway_ips"])
    finally:
        removal = run_module("cluster_network", {**cluster, "state": "absent"})
        assert (removal.error, removal["converged"]) == ("", True)


@pytest.mark.real_aws
@pytest.mark.skipif(os.environ.get("UNDERLAY_REAL_AWS") != "yes", reason="set UNDERLAY_REAL_AWS=yes to consent")
def test_on_real_aws():
    life_cycle()


def test_the_same_on_the_emulator(cloud):
    empty = cloud.contents()
    life_cycle()
    assert cloud.contents() == empty
