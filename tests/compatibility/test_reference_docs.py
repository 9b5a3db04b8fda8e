import subprocess
import sys

from tests.deploy.stacks import ROOT


def test_generated_reference_pages_are_current():
    command = [sys.executable, "-m", "scripts.generate_reference", "--check"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
