"""Site-wide choices that staff make: speech alerts, and the active mood model."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import MoodModelActivation, SpeechAlertSwitch


def get_speech_alert_switch(db: Session) -> SpeechAlertSwitch | None:
    """Return the latest change of the speech alert switch, or None."""
    return db.scalar(select(SpeechAlertSwitch).order_by(SpeechAlertSwitch.id.desc()).limit(1))


def are_speech_alerts_shown(db: Session) -> bool:
    """Return whether speech alerts are shown, rather than recorded in shadow."""
    switch = get_speech_alert_switch(db)
    return bool(switch and switch.shown)


def list_mood_model_activations(db: Session) -> list[MoodModelActivation]:
    """Return every activation of a mood model, newest first."""
    return list(db.scalars(select(MoodModelActivation).order_by(MoodModelActivation.id.desc())))
