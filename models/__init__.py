"""Numbers to a probability: scoring, explaining, learning and evaluating."""
