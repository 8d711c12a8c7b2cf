"""Open what earlier releases pickled. Nothing else loads this folder.

A pickle names each of its classes by module. When it names a module that is
gone, the finder in ``pulib/__init__.py`` asks :func:`find_old_module` for a
stand-in, which takes its names from today's code or from this folder.

estimators.py
    Fitted estimators and scorers, and the rankers inside old findings.
findings.py
    Findings, plans and audits.
tables.py, first_tables.py
    The readers and encoders of tables, of 0.3.0 and of 0.2.0.
"""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each module that a stored pickle may name, and where its classes are now.
HOMES = {
    # The estimators and results of 0.1.0.
    "pulib._checks": "pulib.doubts",
    "pulib._label_model": "pulib._stored.estimators",
    "pulib.choice": "pulib.diagnostics.choice",
    "pulib.drsb": "pulib.estimators.ranking",
    "pulib.elkan_noto": "pulib.estimators.unbiased",
    "pulib.lbe": "pulib.estimators.propensity",
    "pulib.ldce": "pulib.estimators.unbiased",
    "pulib.losses": "pulib.core.losses",
    "pulib.network": "pulib.core.network",
    "pulib.newton": "pulib.solvers.newton",
    "pulib.pusb": "pulib.estimators.ranking",
    "pulib.risks": "pulib.core.risks",
    "pulib.samples": "pulib.core.samples",
    "pulib.sarem": "pulib.estimators.propensity",
    "pulib.scar": "pulib.diagnostics.scar",
    "pulib.swap": "pulib.doubts",
    "pulib.upu": "pulib.estimators.unbiased",
    # What the estimators of 0.2.0 and 0.3.0 held.
    "pulib._compat.estimators": "pulib._stored.estimators",
    "pulib.inputs.doubts": "pulib.doubts",
    "pulib.models.base": "pulib._stored.estimators",
    "pulib.models.cross_fitting": "pulib._stored.estimators",
    "pulib.models.encoded": "pulib._stored.estimators",
    "pulib.models.factors": "pulib._stored.estimators",
    "pulib.models.held_out": "pulib._stored.estimators",
    "pulib.models.kernel": "pulib._stored.estimators",
    "pulib.models.linear": "pulib._stored.estimators",
    "pulib.models.memory": "pulib._stored.estimators",
    "pulib.models.mlp": "pulib._stored.estimators",
    "pulib.models.trees": "pulib._stored.estimators",
    "pulib.models.wrapped": "pulib._stored.estimators",
    "pulib.workflow.rankers": "pulib._stored.estimators",
    # How 0.2.0 read and encoded tables.
    "pulib._compat.tables": "pulib._stored.first_tables",
    "pulib.inputs.coding": "pulib._stored.first_tables",
    "pulib.workflow.encoding": "pulib._stored.first_tables",
    "pulib.workflow.fields": "pulib._stored.first_tables",
    "pulib.workflow.poison": "pulib._stored.first_tables",
    "pulib.workflow.schema": "pulib._stored.first_tables",
    # How 0.3.0 did.
    "pulib.screening.leakage": "pulib._stored.tables",
    "pulib.screening.schema": "pulib._stored.tables",
    "pulib.tables.dtypes": "pulib._stored.tables",
    "pulib.tables.preprocessing": "pulib._stored.tables",
    "pulib.tables.vectorizer": "pulib._stored.tables",
    # The findings, plans and audits of 0.2.0 and 0.3.0.
    "pulib._compat.findings": "pulib._stored.findings",
    "pulib.auditing.answers": "pulib._stored.findings",
    "pulib.auditing.audit": "pulib._stored.findings",
    "pulib.auditing.draw": "pulib._stored.findings",
    "pulib.auditing.plan": "pulib._stored.findings",
    "pulib.auditing.stopping": "pulib.shortlist",
    "pulib.auditing.stored": "pulib._stored.findings",
    "pulib.core.survey": "pulib.shortlist",
    "pulib.inputs.rows": "pulib._stored.findings",
    "pulib.screening.validation": "pulib._stored.findings",
    "pulib.workflow.blend": "pulib._stored.findings",
    "pulib.workflow.findings": "pulib._stored.findings",
    "pulib.workflow.reliance": "pulib._stored.findings",
    "pulib.workflow.rounds": "pulib._stored.findings",
}


def find_old_module(name: str) -> ModuleSpec | None:
    """Return how to make a stand-in for a module, if a pickle may name it."""
    is_package = any(old.startswith(f"{name}.") for old in HOMES)
    if name not in HOMES and not is_package:
        return None
    return ModuleSpec(name, _Loader(), is_package=is_package)  # type: ignore[arg-type]


class _Loader:
    """Fills a stand-in module with the classes and functions of its home."""

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in HOMES:
            home = import_module(HOMES[module.__name__])
            for name, value in vars(home).items():
                if callable(value):
                    setattr(module, name, value)
