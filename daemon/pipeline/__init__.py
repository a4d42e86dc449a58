"""The one way to a verdict: parse, score, apply each recipient's policy, stamp.

SMTP, LMTP, spamd, HTTP, the command line and the library all come through here.
"""
