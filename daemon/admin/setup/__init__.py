"""Configuration for the programs around hamgate, written for one config file.

Nothing is installed from here: each module returns text, which the admin reads and then runs. A
script can be run again, opens with the line that backs it out, and is refused with a HamgateError
if the settings cannot work with it.
"""
