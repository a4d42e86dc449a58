"""hamgate: a spam filter."""
