"""Runs a command against a fresh emulator: python -m tests.emulator COMMAND..."""

import subprocess
import sys
import tempfile

from . import sandbox
from .server import Emulator

with Emulator(nat_seconds=3, nlb_seconds=3, linger_seconds=1) as emulator, tempfile.TemporaryDirectory() as home:
    sys.exit(subprocess.run(sys.argv[1:], env=sandbox.environment(emulator.url, home), check=False).returncode)
