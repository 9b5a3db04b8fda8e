"""The job table, the broker and the workers."""
