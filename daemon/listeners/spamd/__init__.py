"""SpamAssassin's spamd protocol, as spamc, Exim and spamass-milter speak it.

`request` and `envelope` read, `replies` writes, `telling` learns, and `server` holds the connection.
The client keeps the message, so nothing is held or relayed here.
"""
