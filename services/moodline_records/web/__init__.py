"""Page rendering, pagination and static files, which all domains share."""
