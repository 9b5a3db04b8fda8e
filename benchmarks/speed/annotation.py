"""Measure the annotation pages with 17,000 clips, about the size of the PRIORI emotion corpus, and with 1,700."""

from functools import partial
from pathlib import Path

from sqlalchemy import text

from benchmarks.output import print_table
from benchmarks.speed.local_platform import create_staff_client, run_platform
from benchmarks.speed.population import RECORDINGS_PER_PARTICIPANT, populate_database
from benchmarks.speed.timing import measure_median_milliseconds
from moodline.client.api import ApiClient
from moodline.db.engine import open_transaction
from moodline.domain.roles import Role

PARTICIPANT_COUNT = 17
# Adds the clips numbered :first to :last to every recording. Each account but the rater's has rated them.
INSERT_CLIPS_SQL = """
INSERT INTO consents (id, participant_id, scope, granted_at)
    SELECT gen_random_uuid(), id, 'annotation', now() FROM participants ON CONFLICT DO NOTHING;
WITH new_clips AS (
    INSERT INTO clips (id, participant_id, recording_id, start_s, end_s, seed, ratings_wanted, object_name, verdict)
    SELECT gen_random_uuid(), participant_id, id, clip_number, clip_number + 4, 0, 4, 'none', 'accepted'
    FROM recordings, generate_series(:first, :last) clip_number RETURNING id, participant_id
)
INSERT INTO assignments (id, clip_id, participant_id, account_id, purpose, assigned_at, done_at, activation, valence)
    SELECT gen_random_uuid(), new_clips.id, participant_id, accounts.id, 'rate', now(), now(),
        random(1, 9), random(1, 9)
    FROM new_clips, accounts WHERE name != 'rater';
ANALYZE
"""


def run_benchmark(data_directory: Path) -> None:
    """Print the median times of the oversight page and of rating one clip. data_directory is not used."""
    rows = []
    with run_platform() as home:
        researcher = create_staff_client(home, Role.RESEARCHER)
        rater = create_staff_client(home, Role.RATER)
        populate_database(1, PARTICIPANT_COUNT)
        for first_clip_number, last_clip_number in ((1, 1), (2, 10)):
            with open_transaction() as db:
                db.execute(text(INSERT_CLIPS_SQL), {"first": first_clip_number, "last": last_clip_number})
            oversight_ms, rating_ms = measure_median_milliseconds(
                partial(researcher.request, "GET", "/annotation"), partial(_rate_next_clip, rater)
            )
            clip_count = PARTICIPANT_COUNT * RECORDINGS_PER_PARTICIPANT * last_clip_number
            rows.append([f"{clip_count:,}", f"{oversight_ms:.0f}", f"{rating_ms:.0f}"])
    print_table(["Clips, each with 3 ratings", "Oversight, ms", "A rating and the next clip, ms"], rows)


def _rate_next_clip(rater: ApiClient) -> None:
    assignment = rater.request_json("POST", "/v1/annotation/rating")["items"][0]
    body = {"activation": 5, "valence": 5} if assignment["purpose"] == "rate" else {}
    rater.request_json("PUT", f"/v1/annotation/assignments/{assignment['id']}", body)
