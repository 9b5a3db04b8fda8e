"""Install outside the checkout without pip constraints, so that the latest dependency versions are used."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from moodline import analyze
from moodline.audio.encode import encode_audio
from tests.deploy.stacks import ROOT
from tests.support.audio_fixtures import generate_speech
from tests.support.factories import assign_free_ports, list_platform_settings

MAX_ENVIRONMENT_BYTES = 1_200_000_000


@pytest.fixture
def environment_directory(tmp_path):
    directory = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    yield directory
    shutil.rmtree(directory)


def run_program(environment_directory, name, *arguments, exit_status=0):
    working_directory = environment_directory.parent
    hidden_names = {"PIP_CONSTRAINT", "PYTHONPATH", *list_platform_settings()}
    environment = {name: value for name, value in os.environ.items() if name not in hidden_names}
    environment["MOODLINE_HOME"] = str(working_directory / "home")
    command = [environment_directory / "bin" / name, *arguments]
    result = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
    assert result.returncode == exit_status, result.stderr
    return result


def check_installation(environment_directory):
    assert sum(path.lstat().st_size for path in environment_directory.rglob("*")) < MAX_ENVIRONMENT_BYTES
    assert not list(environment_directory.glob("lib/*/site-packages/torch"))
    for file_name, codec in {"call.m4a": "aac", "call.opus": "libopus"}.items():
        path = environment_directory.parent / file_name
        path.write_bytes(encode_audio(generate_speech(), codec))
        result = json.loads(run_program(environment_directory, "moodline", "analyze", path, "--json").stdout)
        expected = analyze(path)
        assert result["status"] == "ok"
        assert [result["activation"], result["valence"]] == pytest.approx(
            [expected.activation, expected.valence], abs=0.01
        )


@pytest.mark.wheel
def test_wheel_analyses_compressed_audio_and_names_the_training_extra(environment_directory, tmp_path):
    run_program(environment_directory, "pip", "wheel", "--no-deps", ROOT)
    run_program(environment_directory, "pip", "install", "--no-compile", *tmp_path.glob("moodline-*.whl"))
    check_installation(environment_directory)
    (tmp_path / "clips.csv").write_text("file,speaker,activation,valence\ncall.m4a,1,0,0\n")
    result = run_program(environment_directory, "moodline", "emotion", "train", "clips.csv", exit_status=1)
    assert 'pip install ".[train]"' in result.stderr


@pytest.mark.slow
def test_git_url_install_runs_the_demo(environment_directory, tmp_path):
    run_program(environment_directory, "pip", "install", f"git+{ROOT.as_uri()}")
    check_installation(environment_directory)
    assign_free_ports(tmp_path / "home")
    try:
        assert " scored" in run_program(environment_directory, "moodline", "demo").stdout
    finally:
        run_program(environment_directory, "moodline", "down")
