"""The verdict in plain words, written once for the report and the terminal."""
