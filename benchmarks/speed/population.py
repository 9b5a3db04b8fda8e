"""Insert synthetic participants and their results directly into the database."""

import json
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import text

from benchmarks.speed.local_platform import issue_staff_token
from moodline.audio.options import PIPELINE_REVISION
from moodline.db.engine import get_engine, open_transaction
from moodline.domain.model_registry import get_active_version
from moodline.domain.roles import Role
from moodline.emotion import DIMENSIONS
from moodline.infra.crypto.field_encryption import encrypt_field
from moodline.mood.baseline import BaselineKind
from moodline.mood.scoring import CallScore

SCRIPT_PATH = Path(__file__).with_name("population.sql")
RECORDINGS_PER_PARTICIPANT = 100  # Must match population.sql.


def populate_database(first_number: int, last_number: int) -> None:
    """Insert the participants numbered first_number to last_number inclusive, then vacuum and checkpoint."""
    for role in (Role.CLINICIAN, Role.ASSESSOR):
        issue_staff_token(role)  # Creates the accounts that the script assigns to care teams.
    call_score = CallScore(
        score=0,
        activation_z=0.1,
        valence_z=0.2,
        baseline=BaselineKind.EUTHYMIC,
        baseline_calls=20,
        score_error=0.6,
        usual={dimension: {"mean": 0.1, "sd": 0.05} for dimension in DIMENSIONS},
    )
    segments = [{"start_s": start_s, "end_s": start_s + 1, "activation": 0.1, "valence": 0.1} for start_s in range(5)]
    with open_transaction() as db:
        parameters = {
            "first": first_number,
            "last": last_number,
            "model_version": get_active_version(db),
            "revision": PIPELINE_REVISION,
            "call_score": json.dumps(asdict(call_score)),
            "segments": json.dumps(segments),
            "encrypted_name": encrypt_field("A Name"),
        }
        db.execute(text(SCRIPT_PATH.read_text()), parameters)
    with get_engine().connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))
        connection.execute(text("CHECKPOINT"))
