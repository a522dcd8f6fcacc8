"""Rules: proposing them, and deciding on them."""
