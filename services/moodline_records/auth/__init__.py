"""Authentication, authorization and the auditing of requests."""
