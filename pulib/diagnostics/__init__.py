"""Questions to ask of PU data, before or after a fit.

``prior`` estimates the share of positives, ``scar`` tests the labels for bias,
``choice`` suggests a method, and ``sensitivity`` shows what the prior changes.
"""
