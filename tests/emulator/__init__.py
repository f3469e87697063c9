"""moto on loopback, behind layers that correct it where it is kinder than AWS."""

import os

os.environ.setdefault("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
