"""Write tickets.csv, of made-up support messages and the team for each, and inbox.csv."""

import numpy as np
import polars as pl

SUBJECTS = {
    "billing": ["my invoice", "the refund", "my card payment", "the monthly fee", "my receipt"],
    "delivery": ["my parcel", "the courier", "the shipment", "the tracking number", "the box"],
    "technical": ["the app", "my password", "the login page", "the update", "your website"],
}
TROUBLES = {
    "billing": ["was charged twice", "shows the wrong amount", "is too high", "lacks the tax"],
    "delivery": ["never arrived", "went to the wrong address", "is a week late", "got lost"],
    "technical": ["keeps crashing", "gives an error", "will not load", "freezes on my phone"],
}
VAGUE_SUBJECTS = ["my order", "my account", "the last one", "something"]
VAGUE_TROUBLES = ["is not right", "looks odd", "has a problem", "is still not sorted out"]
OPENINGS = ["", "Hello, ", "Hi, ", "Good morning, ", "Once again ", "Sorry, but ", "I think "]
ENDINGS = ["", " Please help.", " Thanks.", " Can you check?", " This is urgent.", " Call me."]

rng = np.random.default_rng(0)


def message(team: str) -> str:
    """Some messages are too vague for anyone to tell the team."""
    subject = rng.choice(SUBJECTS[team] if rng.random() < 0.65 else VAGUE_SUBJECTS)
    trouble = rng.choice(TROUBLES[team] if rng.random() < 0.65 else VAGUE_TROUBLES)
    text = f"{rng.choice(OPENINGS)}{subject} {trouble}.{rng.choice(ENDINGS)}"
    return text[0].upper() + text[1:]


teams = rng.choice(list(SUBJECTS), 900, p=[0.4, 0.35, 0.25])
pl.DataFrame({"message": [message(team) for team in teams], "team": teams}).write_csv("tickets.csv")

inbox = [
    "Why was I charged twice this month?",
    "The parcel still has not arrived.",
    "I get an error when I type my password.",
    "Something is not right, please call me.",
]
pl.DataFrame({"message": inbox}).write_csv("inbox.csv")
