"""Converts an installation's secrets directory to the Secrets that k8s/ names."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from moodline_cli.passwords import read_passwords
from moodline_cli.services import SERVICES


def build_secret_manifests(directory: Path) -> dict[str, Any]:
    """Return a Kubernetes List of Secrets. The private backup key is not included."""
    users = {"OWNER_STORE_KEY": "moodline"} | {f"{name.upper()}_STORE_KEY": f"moodline_{name}" for name in SERVICES}
    secrets = {"passwords": {name: value.encode() for name, value in (users | read_passwords(directory)).items()}}
    for subdirectory in sorted(filter(Path.is_dir, directory.iterdir())):
        secrets[subdirectory.name] = {file.name: file.read_bytes() for file in subdirectory.iterdir()}
    items = [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": f"moodline-{name}", "namespace": "moodline"},
            "data": {key: b64encode(value).decode() for key, value in values.items()},
        }
        for name, values in secrets.items()
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}
