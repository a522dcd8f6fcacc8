"""Arrays and DGL graphs in; trained models and figures out."""

import os

# Without this, importing DGL prints a question and writes to the user's home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")
