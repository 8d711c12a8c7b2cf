"""The families of score functions g(x) over which a risk is minimised.

``base`` defines what a score model does. ``linear`` and ``kernel`` share their
search and solver in ``basis``, ``network`` is the multilayer perceptron, and
``external`` adapts a classifier or a score model of the user's own.
"""
