"""From what a person wrote to commands, in English, German, French and Spanish. Nothing here does I/O.

The steps are `sentences`, `tokens`, `references`, `clauses`, `intents` and `requests`. A change is made at
once only if every word of its clause is understood, and nothing in the sentence negates or hedges it.
Any other plausible request becomes a question. Everything else is passed over.
"""
