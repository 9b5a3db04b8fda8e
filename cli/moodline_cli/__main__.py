"""Runs the command as `python -m moodline_cli`."""

from moodline_cli.main import main

if __name__ == "__main__":
    main()
