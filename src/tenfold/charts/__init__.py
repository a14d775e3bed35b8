"""Pictures as plain records, which a report writes as SVG and `tenfold.plots` draws on Axes.

Nothing here imports Matplotlib, which takes longer to import than a small table takes to fit.
"""
