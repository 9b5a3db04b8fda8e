import pytest
from sqlalchemy import update

from moodline.db.engine import open_transaction
from moodline.db.models import Account, Alert, AlertStatus, get_utc_now
from moodline.domain.roles import Role
from tests.support.factories import create_staff


@pytest.fixture
def isolated_paging(home):
    """Clear open alerts and disable on-call accounts on the shared platform before and after the test."""

    def reset_paging():
        with open_transaction() as db:
            db.execute(update(Alert).filter_by(status=AlertStatus.OPEN).values(status=AlertStatus.CLEARED))
            db.execute(update(Account).where(Account.roles == [Role.ON_CALL]).values(disabled_at=get_utc_now()))

    reset_paging()
    yield
    reset_paging()


@pytest.fixture
def on_call(home, isolated_paging):
    return create_staff(home, Role.ON_CALL)
