"""The steps of `effects`."""
