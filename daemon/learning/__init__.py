"""From labels and traffic to the model that judges mail.

The live model is the last promoted refit, plus instant learning from the labels since. Each node
keeps it in one file, which workers map into memory and commands read without the database.
"""
