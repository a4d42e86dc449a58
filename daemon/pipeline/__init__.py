"""The one way from a message to a verdict.

    envelope + bytes -> parse -> checks -> score -> policy for each recipient -> disposition -> record

`Screener` does the steps that need no network and no database, for the daemon, the API, the commands and
the library alike. `Pipeline` adds the checks, the quarantine and the history for the daemon's listeners.
"""
