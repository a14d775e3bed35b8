"""From documents to weighted counts of terms."""
