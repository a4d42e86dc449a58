"""The client for the next hop, which is an SMTP server, an LMTP server or a Maildir.

Relayed mail, released mail and the bot's own mail all leave through it.
"""
