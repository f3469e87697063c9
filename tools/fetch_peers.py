"""Unpacks amazon.aws alone from the ansible package, for the examples and the benchmark."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.12", f"--dest={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, "ansible==12.3.0"], check=True)
    with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
        wheel.extractall(sys.argv[1], [name for name in wheel.namelist() if "ansible_collections/amazon/aws/" in name])
