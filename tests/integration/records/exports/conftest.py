import pytest

from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, create_staff, wait_until_idle


@pytest.fixture(scope="package")
def exported_participant(home, coordinator):
    """Return a participant with five recordings at 22:30 local time (two scored) and two assessments."""
    participant = EnrolledParticipant(
        home, coordinator, create_staff(home, "clinician"), name="Secret Name", record_number="R-77"
    )
    device = participant.create_device(model="=HYPERLINK(1)")
    for _ in range(2):  # a model name is exported only if three participants use it
        EnrolledParticipant(home, coordinator, create_staff(home, "clinician")).create_device(model="=HYPERLINK(1)")
    for day in range(1, 6):
        device.upload_audio(generate_wav(7, seed=day), started_at=f"2026-03-0{day}T22:30:00-05:00")
    participant.post_assessment("2026-04-03", hamd=None, hamd_items=[1] * 17, ymrs=0, note="Secret note")
    participant.post_assessment("2026-04-10", hamd=0, ymrs=None)
    wait_until_idle()
    return participant
