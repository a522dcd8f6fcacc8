"""Users' files to clean rows."""
