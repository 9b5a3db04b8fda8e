"""What researchers see of a device's model name, which is free text and may be its owner's name."""

import hashlib

from sqlalchemy import Text, cast, distinct, func, select
from sqlalchemy.orm import Session

from moodline.db.models import Device

MIN_PARTICIPANTS = 3


def load_device_model_labels(db: Session) -> dict[str, str]:
    """Return each model name's label: itself if MIN_PARTICIPANTS use it, and otherwise a pseudonym."""
    # The pseudonym comes from a random id, so it cannot be found by hashing a list of names.
    first_device_id = func.min(cast(Device.id, Text))
    query = select(Device.model, func.count(distinct(Device.participant_id)), first_device_id).group_by(Device.model)
    return {
        name: name if count >= MIN_PARTICIPANTS else f"Model {hashlib.sha256(device_id.encode()).hexdigest()[:8]}"
        for name, count, device_id in db.execute(query)
    }
