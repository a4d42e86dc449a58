"""The mail path: SMTP and LMTP in, and SMTP, LMTP or a Maildir out.

We say 250 only after the next hop has, or after the quarantine is on disk. Every fault of ours is 4xx.
"""
