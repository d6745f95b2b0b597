"""Self-contained HTML: a page for each task and method, and an index of them. It knows no method."""
