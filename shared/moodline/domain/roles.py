"""Staff roles."""

from enum import StrEnum


class Role(StrEnum):
    """A set of permissions. docs/explanation/security.md lists what each role may do."""

    CLINICIAN = "clinician"
    ON_CALL = "on_call"
    ASSESSOR = "assessor"
    COORDINATOR = "coordinator"
    RESEARCHER = "researcher"
    INSPECTOR = "inspector"
    RATER = "rater"
    AUDITOR = "auditor"
    ADMINISTRATOR = "administrator"
