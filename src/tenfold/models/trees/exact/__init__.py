"""Trees that consider every threshold: the learner behind single trees, forests and AdaBoost."""
