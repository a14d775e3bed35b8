"""Unpenalised linear, logistic and Poisson regression, with their standard errors and checks."""
