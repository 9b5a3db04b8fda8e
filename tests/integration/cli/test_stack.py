import json

import pytest

from moodline_cli.local_stack import launcher, processes


@pytest.mark.slow
def test_up_with_invalid_setting_keeps_stack_running_with_stored_settings(moodline, isolated_home):
    moodline("up", MOODLINE_HIGH_HAMD="12")
    error = moodline("up", status=1, MOODLINE_SMTP_URL="smtp://127.0.0.1:1", MOODLINE_HIGH_HAMD="14").stderr
    assert "MOODLINE_SMTP_FROM is not set" in error
    assert "give all of these again: MOODLINE_HIGH_HAMD, MOODLINE_SMTP_URL." in error
    assert json.loads(isolated_home.settings_file.read_text()) == {"MOODLINE_HIGH_HAMD": "12"}
    assert set(launcher.get_part_states(isolated_home).values()) == {"ready"}
    assert processes.find_running_process(isolated_home, "mood").environ()["MOODLINE_HIGH_HAMD"] == "12"
    assert processes.find_running_process(isolated_home, launcher.SUPERVISOR)


def test_serve_error_names_missing_or_misspelled_setting(moodline, isolated_home):
    assert "MOODLINE_DATABASE_URL" in moodline("serve", "mood", status=1).stderr
    assert "mean MOODLINE_WEBHOOK_URL" in moodline("serve", "mood", status=1, MOODLINE_WEBHOK_URL="x").stderr
    assert "moodline up" in moodline("setup", "anyone", status=1).stderr


def test_accounts_command_adds_and_disables_accounts(administrator, clinician, moodline):
    admin_environment = {"MOODLINE_TOKEN": administrator.token}
    assert (
        "/invitations/" in moodline("accounts", "add", "Night-Shift", "--role", "clinician", **admin_environment).stdout
    )
    assert "administrator already" in moodline("setup", "night-shift", status=1).stderr
    assert "administrator" in moodline("accounts", "disable", "x", status=1, MOODLINE_TOKEN=clinician.token).stderr
    moodline("accounts", "disable", clinician.name, **admin_environment)
    assert clinician.get("/v1/me").status_code == 401
