"""Ends what the demo set up, when its platform gets a real account."""

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from moodline.db.models import (
    Account,
    Alert,
    AlertStatus,
    CareTeamMember,
    Device,
    MoodModelActivation,
    Participant,
    SpeechAlertSwitch,
    get_utc_now,
)
from moodline.domain.accounts import disable_account
from moodline.domain.alerts.events import close_alert
from moodline.domain.revocation_log import record_spent_secrets
from moodline.domain.switches import get_speech_alert_switch, list_mood_model_activations


def end_demo(db: Session) -> bool:
    """Disable the demo's accounts, undo what they switched on, and stop its synthetic participants from paging.

    Return whether the demo was running.
    """
    query = select(Account).where(Account.is_demo, Account.disabled_at.is_(None), Account.password_hash.is_(None))
    accounts = db.scalars(query).all()
    if not accounts:
        return False
    account_ids = {account.id for account in accounts}
    switch = get_speech_alert_switch(db)
    if switch and switch.shown and switch.account_id in account_ids:
        db.add(SpeechAlertSwitch(shown=False, account_id=switch.account_id, tally=switch.tally))
    for activation in list_mood_model_activations(db)[:1]:
        if activation.model_id and activation.account_id in account_ids:
            db.add(MoodModelActivation(model_id=None, account_id=activation.account_id))
    has_demo_team = exists().where(
        CareTeamMember.participant_id == Participant.id, CareTeamMember.account_id.in_(account_ids)
    )
    participant_ids = db.scalars(select(Participant.id).where(Participant.synthetic, has_demo_team)).all()
    devices = update(Device).where(Device.participant_id.in_(participant_ids), Device.revoked_at.is_(None))
    record_spent_secrets(db, db.scalars(devices.values(revoked_at=get_utc_now()).returning(Device.token_digest)).all())
    alerts = select(Alert).where(Alert.participant_id.in_(participant_ids), Alert.status == AlertStatus.OPEN)
    for alert in db.scalars(alerts).all():
        close_alert(db, alert, AlertStatus.DISMISSED)
        alert.handled_at = get_utc_now()
    for account in accounts:
        disable_account(db, account)
    return True
