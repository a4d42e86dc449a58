"""The `web` group of config.yaml."""

from hamgate.daemon.config.values import Listen, Section, typed


class WebSettings(Section):
    listen: Listen = typed("127.0.0.1:10028")
    """The console, the JSON API, /metrics and /healthz."""
