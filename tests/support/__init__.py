import pytest

pytest.register_assert_rewrite("tests.support.cloud", "tests.support.playbook", "tests.support.modules")
