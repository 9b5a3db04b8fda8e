import json
from datetime import timedelta

import pytest

from tests.support.audio_fixtures import generate_wav
from tests.support.synthetic_cohort import START


@pytest.mark.parametrize("system", ["default", "f"])
def test_evaluate_reports_insufficient_cohort_data(moodline, tmp_path, system):
    (tmp_path / "call.wav").write_bytes(generate_wav())
    (tmp_path / "damaged.wav").write_bytes(b"damaged")
    rows = [
        f"P1,{START + timedelta(weeks=n)},assessment,one,{name}.wav,2,1" for n, name in enumerate(["call", "damaged"])
    ]
    (tmp_path / "cohort.csv").write_text("\n".join(["participant,recorded_at,kind,device,file,hamd,ymrs", *rows]))
    process = moodline("mood", "evaluate", "cohort.csv", "--json", "--system", system)
    assert "1 undecodable" in process.stderr
    results = json.loads(process.stdout)
    for result in results.values():
        assert [result[key] for key in ("auc", "auc_sd", "participants", "fit_for_use")] == [None, None, 0, False]
        assert "It takes" in result["reasons"][0]
    assert list(results) == ["manic", "depressed"]
