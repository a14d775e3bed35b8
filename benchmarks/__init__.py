"""Speed and memory against other libraries, as ratios within one run."""
