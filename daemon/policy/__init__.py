"""What the site and its people want done with mail: lists, thresholds, and who owns an address."""
