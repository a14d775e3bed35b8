"""Fitted forms, and the model that predicts with them. Nothing here learns."""
