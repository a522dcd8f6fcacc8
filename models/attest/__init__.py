"""AttEST: attention over character trigrams, trained on which queries sell the same products."""
