"""Data sets with known truth, and biased labelling of any data set.

The generators and :func:`fetch` return fully labelled data.
:func:`label_positives` then hides labels in one sample, and
:func:`draw_case_control` draws two samples. :func:`load_blood_sugar` gives a
real survey, whose labels nobody simulated.
"""

from pulib.datasets.labelling import (
    Labelling,
    add_label_noise,
    draw_case_control,
    label_positives,
)
from pulib.datasets.labelling import draw_at_prior as draw_at_prior
from pulib.datasets.published import fetch
from pulib.datasets.survey import (
    Split,
    Survey,
    load_blood_sugar,
    split_blood_sugar,
)
from pulib.datasets.synthetic import Problem, make_gaussians, make_ring

__all__ = [
    "Labelling",
    "Problem",
    "Split",
    "Survey",
    "add_label_noise",
    "draw_case_control",
    "fetch",
    "label_positives",
    "load_blood_sugar",
    "make_gaussians",
    "make_ring",
    "split_blood_sugar",
]
