"""A clinician's caseload."""
