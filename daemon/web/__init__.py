"""The web console, the JSON API and the metrics. They only translate to and from `actions`.

No GET or HEAD request changes anything. Actions block, so handlers run them in the console's threads.
"""
