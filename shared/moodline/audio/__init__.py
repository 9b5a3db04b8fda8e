"""The audio front end, which converts a file's bytes to the participant's speech at 8 kHz."""

RATE = 8000
FRAME = 80  # samples in a 10 ms frame
