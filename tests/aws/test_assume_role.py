import datetime

import botocore.credentials

from tests.support.scenarios import SMALL

ROLE = "arn:aws:iam::222233334444:role/network"


def test_a_role_reaches_another_account_and_is_renewed_during_a_long_wait(cloud, clock, monkeypatch):
    start = datetime.datetime.now(datetime.timezone.utc)

    def now():
        return start + datetime.timedelta(seconds=clock.now)

    def issue(call, forward):
        reply = forward()
        reply["Credentials"]["Expiration"] = now() + datetime.timedelta(hours=1)
        return reply

    monkeypatch.setattr(botocore.credentials, "_local_now", now)
    monkeypatch.setattr(botocore.credentials.DeferredRefreshableCredentials.__init__, "__defaults__", (now,))
    cloud.faults.assume_role = issue
    cloud.settings.policy |= {"sts:AssumeRole"}
    cloud.settings.nat_seconds = 4000
    empty = cloud.contents()
    result = cloud.run(**SMALL, assume_role_arn=ROLE, wait_timeout=5000)
    assert result["ready"]
    assert {call.account for call in result.calls if call.service != "sts"} == {"222233334444"}
    assert len({call.access_key for call in result.calls if call.service == "ec2"}) == 2
    assert cloud.contents() == empty


def test_a_role_that_cannot_be_assumed_names_the_action(cloud):
    assert "Allow sts:AssumeRole" in cloud.refused(assume_role_arn=ROLE)
