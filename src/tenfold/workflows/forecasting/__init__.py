"""The steps of `forecast`, from a dated table to back-tested forecasts."""
