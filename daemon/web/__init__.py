"""The web console, the JSON API and the metrics."""
