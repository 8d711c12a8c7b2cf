import importlib.util

# --doctest-modules imports every module, and torch is optional.
collect_ignore = (
    [] if importlib.util.find_spec("torch") else ["pulib/torch.py"]
)
