import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from moodline.audio.encode import encode_audio
from moodline_cli.local_stack.programs import ensure_installed
from tests.support.audio_fixtures import clip_samples, generate_speech

DOCS = Path(__file__).parents[2] / "docs"


def extract_first_script(page, heading):
    return re.search(rf"## {heading}\n.*?```sh\n(.*?)```", (DOCS / page).read_text(), re.S)[1]


@pytest.mark.local
def test_documented_age_and_curl_upload_matches_analyze_output(home, participant, device, moodline, tmp_path):
    (tmp_path / "call.wav").write_bytes(encode_audio(clip_samples(generate_speech(6), 0.02)))
    path = os.pathsep.join(
        [str(ensure_installed(("age", "curl"))), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    variables = {"PATH": path, "INGEST": home.get_url("ingest"), "CODE": participant.issue_enrolment_code()}
    script = extract_first_script("how-to/devices.md", "With `age` and `curl`")
    result = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, check=True)

    recording_id = json.loads(result.stdout)["id"]
    assert participant.wait_until_finished(recording_id)["state"] == "scored"
    cli_analysis = json.loads(moodline("analyze", "--json", "call.wav").stdout)
    assert cli_analysis.pop("file") == "call.wav"
    assert len(cli_analysis["rhythm"]) == 217
    assert cli_analysis["clipped_share"] > 0.01
    assert participant.get_resource(f"recordings/{recording_id}/analysis") == cli_analysis
