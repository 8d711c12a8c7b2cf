"""Tools that turn the chapters into HTML, notebooks and snapshots."""
