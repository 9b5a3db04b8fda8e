"""Random sequences of rating, handling and staff changes through the REST API."""

import random
from datetime import date, timedelta
from uuid import uuid4

import pytest
from sqlalchemy import select

from moodline.db.engine import open_transaction
from moodline.db.models import Alert, AlertStatus, get_utc_now
from moodline.domain.roles import Role
from tests.support.factories import EnrolledParticipant, assert_ok, create_staff, wait_until_idle
from tests.support.rating_requests import build_hamd_items, format_day

DAYS_AGO = (0, 3, 10, 60, 89, 120)
STEP_COUNT = 60


class AlertStateMachine:
    """Apply random operations to one participant, whose assessor is never removed and can always submit ratings."""

    def __init__(self, home, coordinator, administrator, seed):
        self.home = home
        self.administrator = administrator
        self.random = random.Random(seed)
        self.assessor = create_staff(home, Role.ASSESSOR)
        self.participant = EnrolledParticipant(home, coordinator, self.assessor)
        self.code = assert_ok(coordinator.get(self.participant.path))["code"]
        self.members = [create_staff(home, Role.CLINICIAN)]  # members[0] stays active and never joins the care team
        self.handled_severities = {}

    def list_assessments(self):
        return self.participant.get_resource("assessments")["items"]

    def choose_day(self):
        return format_day(self.random.choice(DAYS_AGO))

    def choose_values(self):
        score = self.random.choice([0, 1, 2, 3, 3, 4, 4])
        suicide_item_only = {"hamd": self.random.randint(4, 30), "hamd_items": None, "suicide_item": score}
        return self.random.choice([build_hamd_items(score), suicide_item_only])

    def enter_rating(self):
        return self.assessor.post(
            f"{self.participant.path}/assessments", json={"date": self.choose_day(), **self.choose_values()}
        )

    def import_rating(self):
        table = f"participant,date,hamd,hamd_3\n{self.code},{self.choose_day()},12,{self.random.randint(0, 4)}"
        return self.assessor.post("/v1/assessment-imports", content=table)

    def correct_rating(self):
        assessments = self.list_assessments()
        if assessments:
            assessment = self.random.choice(assessments)
            change = self.random.choice([self.choose_values(), self.choose_values(), {"date": self.choose_day()}])
            body = {"version": assessment["version"], **change}
            return self.assessor.put(f"{self.participant.path}/assessments/{assessment['id']}", json=body)
        return None

    def retract_rating(self):
        assessments = self.list_assessments()
        if assessments:
            assert_ok(
                self.assessor.delete(f"{self.participant.path}/assessments/{self.random.choice(assessments)['id']}")
            )

    def handle_alert(self):
        visible_alerts = list(self.find_visible_alerts().values())
        if visible_alerts:
            member, alert = self.random.choice(visible_alerts)
            action = self.random.choice(["acknowledge", "dismiss"])
            assert_ok(member.post(f"/v1/alerts/{alert['id']}/{action}", json={"note": "Handled"}))
            if alert["kind"] == "suicide_item":
                severities = self.handled_severities.setdefault(alert["evidence"]["assessment_id"], [])
                severities.append(alert["evidence"]["suicide_item"])

    def add_member(self):
        role = self.random.choice([Role.CLINICIAN, Role.CLINICIAN, Role.ON_CALL])
        if self.random.random() < 0.3:
            name = f"invited-{uuid4().hex}"
            assert_ok(self.administrator.post("/v1/accounts", json={"name": name, "roles": [role]}))
        else:
            self.members.append(create_staff(self.home, role))
            name = self.members[-1].name
        if role is Role.CLINICIAN:
            assert_ok(self.participant.coordinator.put(f"{self.participant.path}/care-team/{name}"))

    def remove_member(self):
        if len(self.members) == 1:
            return None
        member = self.random.choice(self.members[1:])
        change = self.random.choice(["leave", "disable", "reset", "roles"])
        if change == "leave":
            return self.participant.coordinator.delete(f"{self.participant.path}/care-team/{member.name}")
        self.members.remove(member)
        if change == "roles":
            return self.administrator.put(f"/v1/accounts/{member.id}/roles", json={"roles": ["rater"]})
        return self.administrator.post(f"/v1/accounts/{member.id}/{change}")

    def find_visible_alerts(self):
        return {
            alert["id"]: (member, alert)
            for member in self.members
            for alert in assert_ok(member.get("/v1/alerts", params={"participant_id": self.participant.id}))["items"]
        }

    def run_step(self):
        rating_steps = [
            self.enter_rating,
            self.import_rating,
            self.correct_rating,
            self.correct_rating,
            self.retract_rating,
        ]
        step = self.random.choice(
            [*rating_steps, self.handle_alert, self.handle_alert, self.add_member, self.remove_member]
        )
        response = step()
        assert response is None or response.is_success or response.status_code in (409, 422), response.text
        return step.__name__

    def check_invariants(self):
        """Return the number of urgent ratings that were checked."""
        wait_until_idle()
        visible_alerts = self.find_visible_alerts()
        with open_transaction() as db:
            open_ids = db.scalars(
                select(Alert.id).filter_by(participant_id=self.participant.id, status=AlertStatus.OPEN)
            )
            assert set(map(str, open_ids)) == set(visible_alerts)
        urgent_ratings = [
            rating
            for rating in self.list_assessments()
            if rating["suicide_item"] in (3, 4)
            and get_utc_now().date() - date.fromisoformat(rating["date"]) <= timedelta(90)
        ]
        for assessment in urgent_ratings:
            open_severities = [
                alert["evidence"]["suicide_item"]
                for _, alert in visible_alerts.values()
                if alert["urgent"] and alert["evidence"]["assessment_id"] == assessment["id"]
            ]
            severities = open_severities + self.handled_severities.get(assessment["id"], [])
            assert max(severities, default=0) >= assessment["suicide_item"]
        return len(urgent_ratings)


@pytest.mark.usefixtures("isolated_paging")
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_urgent_ratings_have_alerts_and_open_alerts_have_owners(home, coordinator, administrator, seed):
    machine = AlertStateMachine(home, coordinator, administrator, seed)
    checked_count = 0
    for _ in range(STEP_COUNT):
        for _ in range(machine.random.choice([1, 1, 3])):  # some steps race the worker
            print(machine.run_step())
        checked_count += machine.check_invariants()
    assert checked_count > 10
