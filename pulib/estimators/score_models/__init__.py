"""Models: given rows and a risk, each returns a frozen fit."""
