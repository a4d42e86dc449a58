"""Configuration for the programs around hamgate, written for one config file.

Apart from a DKIM key, nothing is installed from here: the admin reads the text and then runs it. A
script can be run again, opens with the line that backs it out, and is refused with a HamgateError
if the settings cannot work with it.
"""
