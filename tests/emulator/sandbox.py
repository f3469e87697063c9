"""An environment in which AWS clients can reach the emulator and nothing else."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Where make puts amazon.aws, apart from everything else.
PEERS = ROOT / ".cache/peers"
REGION = "eu-west-1"
ACCESS_KEY = "AKIAEMULATOR00000000"
SECRET_KEY = "fake-secret-7c1d9e-never-shown"
# Everything else is dropped, so that no credential, profile, endpoint, proxy or Ansible setting gets through.
KEPT = ("PATH", "LANG", "LC_ALL", "TERM", "TMPDIR", "LD_LIBRARY_PATH")


def aws_environment(url):
    return {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
        "AWS_ENDPOINT_URL": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def environment(url, home):
    """`home` is a scratch folder. The checkout is linked into it as the collection."""
    link = Path(home, "collections/ansible_collections/underlay/cloud")
    if not link.exists():
        link.parent.mkdir(parents=True)
        link.symlink_to(ROOT)
    config = Path(home, "ansible.cfg")
    config.write_text(
        "[defaults]\ncallback_result_format = yaml\nlocalhost_warning = "
        "false\n[inventory]\ninventory_unparsed_warning = false\n"
    )
    return {
        **{name: os.environ[name] for name in KEPT if name in os.environ},
        **aws_environment(url),
        "LC_ALL": "C.UTF-8",
        # ansible-core 2.19 prints this at every start.
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
        "HOME": str(home),
        "ANSIBLE_CONFIG": str(config),
        "ANSIBLE_COLLECTIONS_PATH": str(Path(home, "collections")),
    }
