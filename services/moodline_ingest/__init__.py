"""The ingest service: device enrolment, uploads and heartbeats. It holds no key that decrypts a recording."""
