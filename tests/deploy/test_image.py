"""The Dockerfile's steps, replayed without a container."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.stacks import ROOT, run_on_host
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant
from tests.support.http_sessions import create_first_staff

STEPS = [line.split(maxsplit=1) for line in (ROOT / "Dockerfile").read_text().splitlines() if line[:1].isupper()]


def test_dockerfile_is_multi_stage_and_sets_non_root_user():
    assert [instruction for instruction, _ in STEPS].count("FROM") == 2
    assert int(dict(STEPS)["USER"].partition(":")[0]) > 0


@pytest.mark.slow
def test_dockerfile_install_steps_yield_working_services_without_source(moodline, tmp_path):
    source = tmp_path / "source"
    prefix = tmp_path / "opt"
    source.mkdir()
    for name in (line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    environment = os.environ | {"PATH": f"{Path(sys._base_executable).parent}:{os.defpath}"}
    for step in (step for instruction, step in STEPS if instruction == "RUN"):
        step = step.replace("/opt/moodline", str(prefix)).replace("python ", "python3 ")
        subprocess.run(step, shell=True, cwd=source, env=environment, check=True)
    shutil.rmtree(source)

    with run_on_host(tmp_path / "project", {}, prefix / "bin") as home:
        link = moodline("setup", "first", **home.get_environment()).stdout.strip()
        participant = EnrolledParticipant(home, *create_first_staff(home, link, "coordinator", "clinician")[1:])
        assert (
            participant.wait_until_finished(participant.create_device().upload_audio(generate_wav()))["state"]
            == "scored"
        )
    assert not list(prefix.glob("lib/*/site-packages/torch"))
    shutil.rmtree(prefix)
