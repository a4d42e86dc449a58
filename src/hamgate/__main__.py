"""`python -m hamgate` is the `hamgate` command."""

from hamgate.daemon.cli import main

main()
