"""The milter protocol of Postfix and Sendmail, versions 2 to 6.

`wire` reads and writes packets, `envelope` turns the mail server's events into an Envelope, `edits` turns a
delivery into header edits, and `server` holds the connection. The mail server keeps the message, so nothing
is relayed. A recipient is deleted only once their copy is on disk, and every fault of ours is temporary.
"""
