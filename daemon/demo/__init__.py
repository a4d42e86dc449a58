"""`hamgate demo`: a scratch daemon on loopback, with made-up mail. It touches no other site."""
