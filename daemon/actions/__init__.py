"""What people can do. The command line, the console and the bot only translate to and from these.

With `owner`, an action sees only that person's mail, and anyone else's id is as unknown as a wrong
one. Without it, the action is the admin's.
"""

from hamgate.daemon.core.errors import HamgateError


class NotFound(HamgateError):
    pass
