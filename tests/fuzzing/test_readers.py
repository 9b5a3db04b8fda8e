import subprocess
import sys

import pytest

from tests.deploy.stacks import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["tables", "audio"])
def test_reader_returns_result_or_typed_error_within_resource_limits(reader):
    result = subprocess.run(
        [sys.executable, "-m", "tests.fuzzing.runner", reader], cwd=ROOT, capture_output=True, text=True
    )
    inputs = result.stdout.splitlines()
    assert result.returncode == 0, (inputs[-1], result.stderr)
    assert len(inputs) > 900
