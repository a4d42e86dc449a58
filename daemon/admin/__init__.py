"""Running a site: configuration for the servers around it, health checks, backups and erasure."""
