"""Why a row got its answer: Shapley values of its columns, as functions of the fitted forms."""
