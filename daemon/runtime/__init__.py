"""The daemon's processes.

A supervisor binds the sockets and forks the others: workers, which filter mail, and one process for
the services (jobs, the console and the bot). Mail flows whatever becomes of the services.
"""
