from plugins.plugin_utils._report import to_report
from tests.support import others
from tests.support.cloud import A, tag_list

HOSTILE = '"]; click a "x" <script>|`{{ 1 }}`\n# [link](y)'


def test_borrowed_parts_are_marked_and_names_stay_text(cloud):
    theirs = others.network(cloud)
    cloud.ec2.create_tags(Resources=theirs.public, Tags=tag_list({"Name": HOSTILE}))
    report = to_report(cloud.run(subnets=[*theirs.options["subnets"], {"cidr": "10.9.20.0/24", "zone": A}]))
    diagram = report.split("```")[1]
    assert (diagram.count(":::borrowed"), diagram.count(":::managed")) == (6, 2)
    assert f"- NAT IPs: {theirs.ip}" in report
    assert diagram.count("--> nat0") == 3
    assert not [piece for piece in ('"];', "<script>", "`{{", "[link]", "\n# ") if piece in report]


def test_a_network_that_does_not_exist_has_a_report_too(cloud):
    assert "mermaid" not in to_report(cloud.run(state="absent"))
    assert "None" not in to_report(cloud.run(check=True))
