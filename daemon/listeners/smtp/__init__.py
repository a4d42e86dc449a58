"""The proxy: SMTP and LMTP in, and SMTP, LMTP or a Maildir out.

`stream` holds the connection, `adapter` runs aiosmtpd's command loop on it, `dialogue` answers the commands,
and `delivery` relays the message.

We say 250 only after the next hop has, or after the quarantine is on disk. Every fault of ours is 4xx.
"""
