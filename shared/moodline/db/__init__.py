"""The connection to Postgres, its tables and their grants."""
