"""Results for people to read: in a terminal, a page, a notebook or a dashboard."""
