"""The web console, the JSON API and the metrics. They only translate to and from `actions`.

No GET or HEAD changes anything. Handlers block, so `threads.blocking` runs them off the event loop.
"""
