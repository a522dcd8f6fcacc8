"""Training. `network`, `losses` and `trainer` need torch alone; `walks` is where DGL comes in."""
