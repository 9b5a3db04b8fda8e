"""Whether alerts are reaching people."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import Select, exists, func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from moodline.db.models import Account, Alert, Channel, ChannelState, Delivery, get_utc_now
from moodline.domain.alerts.ownership import IS_OPEN, find_owner_addresses, has_active_role, has_on_call_group, is_owner
from moodline.domain.alerts.scheduling import IS_PAGING
from moodline.domain.roles import Role

HEARTBEAT_TIMEOUT = timedelta(seconds=30)
FIRST_ATTEMPT_TIMEOUT = timedelta(seconds=30)


@dataclass(frozen=True)
class PagingStatus:
    """The state of the alert process and of its channels."""

    is_worker_running: bool
    channel_errors: dict[Channel, str | None]
    """For each configured channel, the error of its last attempt, or None if that succeeded or there was none."""

    @property
    def problems(self) -> list[str]:
        """Sentences for staff and operators; empty if paging works."""
        if not self.is_worker_running:
            return ["Nobody is being paged: the mood service is not running."]
        if not self.channel_errors:
            return ["Nobody is being paged: neither email nor a webhook is configured."]
        return [
            f"Nobody is being paged by {channel}: {error}" for channel, error in self.channel_errors.items() if error
        ]


def get_paging_status(db: Session) -> PagingStatus:
    """Return the state of the mood service's alert worker and of each configured channel."""
    attempts = select(Delivery.error).where(Delivery.channel == ChannelState.channel)
    last_error = attempts.order_by(Delivery.id.desc()).limit(1).scalar_subquery()
    is_running = ChannelState.heartbeat_at > func.now() - HEARTBEAT_TIMEOUT
    query = select(ChannelState, is_running, last_error).order_by(ChannelState.channel)
    rows = db.execute(query).all()
    return PagingStatus(
        is_worker_running=any(is_running for _, is_running, _ in rows),
        channel_errors={state.channel: error for state, _, error in rows if state.is_configured},
    )


def find_recipient_gaps(db: Session, status: PagingStatus) -> list[str]:
    """Return a sentence for each gap in who would be paged, once the site has a clinician."""
    is_clinician = has_active_role(Role.CLINICIAN)
    if not db.scalar(select(exists().where(is_clinician))):
        return []
    gaps = []
    if not db.scalar(select(has_on_call_group())):
        gaps.append("Nobody has the role on_call, so an urgent alert that is not acknowledged escalates to nobody.")
    without_address = select(Account.name).where(is_clinician | has_active_role(Role.ON_CALL), Account.email.is_(None))
    names = db.scalars(without_address.order_by(Account.name)).all()
    if names and Channel.EMAIL in status.channel_errors:
        gaps.append(
            f"Accounts that own alerts and have no email address: {len(names)}, such as {', '.join(names[:5])}."
        )
    return gaps


def count_unowned_alerts(db: Session) -> int:
    """Return the number of open alerts that no active account owns."""
    has_owner = exists(select(Account.id).where(is_owner()).correlate(Alert))
    return db.execute(select(func.count()).select_from(Alert).where(IS_OPEN, ~has_owner)).scalar_one()


def count_undeliverable_urgent_alerts(db: Session, status: PagingStatus) -> int:
    """Return the number of open urgent alerts whose latest messages reached neither an owner nor the webhook."""
    alerts = db.scalars(select(Alert).where(IS_PAGING, Alert.urgent)).all()
    if not (status.is_worker_running and status.channel_errors):
        return len(alerts)
    attempts_by_alert: dict[UUID | None, list[Delivery]] = defaultdict(list)
    for attempt in db.scalars(_select_last_attempts([alert.id for alert in alerts], list(status.channel_errors))):
        attempts_by_alert[attempt.alert_id].append(attempt)
    return sum(_is_undeliverable(db, alert, attempts_by_alert[alert.id]) for alert in alerts)


def _select_last_attempts(alert_ids: list[UUID], channels: list[Channel]) -> Select[Delivery]:
    destination = (Delivery.alert_id, Delivery.channel, Delivery.recipient_id)
    query = select(Delivery).where(Delivery.alert_id.in_(alert_ids), Delivery.channel.in_(channels))
    return query.ext(distinct_on(*destination)).order_by(*destination, Delivery.id.desc())


def _is_undeliverable(db: Session, alert: Alert, last_attempts: list[Delivery]) -> bool:
    if not last_attempts:
        return alert.paging_from is not None and get_utc_now() - alert.paging_from > FIRST_ATTEMPT_TIMEOUT
    reached_ids = {attempt.recipient_id for attempt in last_attempts if attempt.error is None}
    return None not in reached_ids and reached_ids.isdisjoint(find_owner_addresses(db, alert.id))
