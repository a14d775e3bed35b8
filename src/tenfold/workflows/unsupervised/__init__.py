"""The steps of explore, cluster and reduce."""
