"""A network laid out as Cluster API's AWS provider does it, by plain boto3 calls."""

from tests.support import others
from tests.support.cloud import A, B, C, tag_list

PREFIX = "sigs.k8s.io/cluster-api-provider-aws"
CLOUD_TAG = {"kubernetes.io/cluster/shop": "owned"}
LAYOUT = {
    A: ("10.0.0.0/20", "10.0.64.0/18"),
    B: ("10.0.16.0/20", "10.0.128.0/18"),
    C: ("10.0.32.0/20", "10.0.192.0/18"),
}


def owned(name, role="common", **more):
    return {"Name": name, f"{PREFIX}/cluster/shop": "owned", f"{PREFIX}/role": role, **more}


def build(cloud, type_):
    """Returns the manifest as the controller leaves it."""
    ec2 = cloud.ec2
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16", **others.tagged("vpc", owned("shop-vpc")))["Vpc"]["VpcId"]
    ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
    igw = ec2.create_internet_gateway(**others.tagged("internet-gateway", owned("shop-igw")))["InternetGateway"][
        "InternetGatewayId"
    ]
    ec2.attach_internet_gateway(InternetGatewayId=igw, VpcId=vpc)
    subnets, ips = [], []
    for zone, cidrs in LAYOUT.items():
        target = {"GatewayId": igw}
        for tier, cidr, balancer_tag in zip(("public", "private"), cidrs, ("elb", "internal-elb"), strict=True):
            name = f"shop-subnet-{tier}-{zone}"
            subnet = others.subnet(
                cloud, vpc, cidr, zone, owned(name, tier, **CLOUD_TAG, **{f"kubernetes.io/role/{balancer_tag}": "1"})
            )
            tags = others.tagged("route-table", owned(f"shop-rt-{tier}-{zone}", **CLOUD_TAG))
            table = ec2.create_route_table(VpcId=vpc, **tags)["RouteTable"]["RouteTableId"]
            ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
            ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
            subnets.append(
                {
                    "id": name,
                    "resourceID": subnet,
                    "cidrBlock": cidr,
                    "availabilityZone": zone,
                    "isPublic": tier == "public",
                    "routeTableId": table,
                }
            )
            if tier == "public":
                ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": True})
                address = ec2.allocate_address(Domain="vpc", **others.tagged("elastic-ip", owned("shop-eip-common")))
                tags = others.tagged("natgateway", owned("shop-nat"))
                gateway = ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address["AllocationId"], **tags)[
                    "NatGateway"
                ]
                target = {"NatGatewayId": gateway["NatGatewayId"]}
                ips.append(address["PublicIp"])
    groups = _groups(cloud, vpc, ips)
    public = [subnet["resourceID"] for subnet in subnets if subnet["isPublic"]]
    host = _balancer(cloud, type_, vpc, public, groups)
    network = {
        "vpc": {"id": vpc, "cidrBlock": "10.0.0.0/16", "internetGatewayId": igw, "tags": owned("shop-vpc")},
        "subnets": subnets,
    }
    spec = {
        "network": network,
        "controlPlaneEndpoint": {"host": host, "port": 6443},
        "controlPlaneLoadBalancer": {"loadBalancerType": type_},
    }
    return spec, sorted(ips)


def _groups(cloud, vpc, ips):
    groups = {
        role: others.group(
            cloud, vpc, f"shop-{role}", owned(f"shop-{role}", role, **(CLOUD_TAG if role == "lb" else {}))
        )
        for role in ("apiserver-lb", "controlplane", "node", "lb")
    }
    machines = [groups["controlplane"], groups["node"]]
    for role, port, sources, description in (
        ("apiserver-lb", 6443, ["0.0.0.0/0", *(f"{ip}/32" for ip in ips)], "Kubernetes API"),
        ("controlplane", 6443, [groups["apiserver-lb"], *machines], "Kubernetes API"),
        ("controlplane", 2379, machines[:1], "etcd"),
        ("controlplane", 2380, machines[:1], "etcd peer"),
        ("controlplane", 179, machines, "bgp (calico)"),
        ("node", 179, machines, "bgp (calico)"),
        ("node", 10250, machines, "Kubelet API"),
        ("lb", 6443, ["10.0.0.0/16"], "Allow NLB traffic"),
    ):
        for source in sources:
            others.admit(cloud, groups[role], source, port, description)
    pairs = [{"GroupId": id_, "Description": "IP-in-IP (calico)"} for id_ in machines]
    tunnel = {"IpProtocol": "4", "FromPort": -1, "ToPort": -1, "UserIdGroupPairs": pairs}
    anywhere = [{"CidrIp": "0.0.0.0/0", "Description": "Node Port Services"}]
    node_ports = {"IpProtocol": "tcp", "FromPort": 30000, "ToPort": 32767, "IpRanges": anywhere}
    cloud.ec2.authorize_security_group_ingress(GroupId=groups["controlplane"], IpPermissions=[tunnel])
    cloud.ec2.authorize_security_group_ingress(GroupId=groups["node"], IpPermissions=[tunnel, node_ports])
    return groups


def _balancer(cloud, type_, vpc, public, groups):
    if type_ == "nlb":
        name = "teams-shop-apiserver"
        others.nlb(
            cloud,
            name,
            vpc,
            public,
            [groups["apiserver-lb"]],
            owned(name, "apiserver"),
            group_name="apiserver-target-x7k2p",
        )
        group = cloud.elbv2.describe_target_groups()["TargetGroups"][0]["TargetGroupArn"]
        cloud.elbv2.add_tags(ResourceArns=[group], Tags=tag_list({"Name": "apiserver-target-x7k2p"}))
        return cloud.nlb(name)["DNSName"]
    name = others.classic(
        cloud, "shop-apiserver", public, [groups["apiserver-lb"]], owned("shop-apiserver", "apiserver")
    )
    cloud.elb.modify_load_balancer_attributes(
        LoadBalancerName=name, LoadBalancerAttributes={"ConnectionSettings": {"IdleTimeout": 600}}
    )
    check = {"Target": "TCP:6443", "Interval": 10, "Timeout": 5, "HealthyThreshold": 5, "UnhealthyThreshold": 3}
    cloud.elb.configure_health_check(LoadBalancerName=name, HealthCheck=check)
    return cloud.classic(name)["DNSName"]
