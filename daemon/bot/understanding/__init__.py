"""From what a person wrote to commands, in English, German, French and Spanish. Nothing here does I/O.

`requests.understand` is the way in. Below it, `message` finds the sentences that count, `tokens` and
`clauses` take them apart, `references` and `intents` say what each clause means, and `reading` joins those.

A change is made at once only if every word of its clause is understood, and nothing negates or hedges it.
Any other plausible request becomes a question. Everything else is passed over.
"""
