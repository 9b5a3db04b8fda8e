import subprocess

import pytest
import yaml

from moodline_cli.local_stack.programs import ensure_installed
from tests.deploy.stacks import ROOT, ComposeHome


@pytest.fixture(scope="package")
def project(tmp_path_factory):
    return ComposeHome(tmp_path_factory.mktemp("compose")).prepare({})


@pytest.fixture(scope="package")
def compose(project):
    return project.describe_project()


@pytest.fixture(scope="package")
def kustomize():
    def build_manifests(directory):
        output = subprocess.check_output([ensure_installed(("kustomize",)) / "kustomize", "build", ROOT / directory])
        return list(yaml.safe_load_all(output))

    return build_manifests
