"""The parts of the web service: answers to records, their description, and the routes."""
