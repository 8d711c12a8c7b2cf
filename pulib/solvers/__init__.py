"""The optimisers: ``newton`` for models that are linear in their
coefficients, ``adam`` for the network, and ``em`` for LBE and SAR-EM.
"""
