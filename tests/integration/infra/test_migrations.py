from alembic import command

import moodline_migrations
from moodline.db.engine import open_transaction


def test_migrations_match_orm_models(home):
    with open_transaction() as db:
        moodline_migrations.upgrade(db)
    command.check(moodline_migrations.build_config())  # raises if the schema differs from the ORM models
    command.current(moodline_migrations.build_config(), check_heads=True)
