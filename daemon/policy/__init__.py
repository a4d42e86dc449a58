"""What the site and its people want done with mail: rules, lists, thresholds, and who owns an address."""
