"""The model gateway: one for each seat, between its host and its provider.

`access` finds the provider and the prices before anything is deployed, and `app` is what the engine serves. A request
is checked (`screening`), reserved for (`spending`), sent (`provider`) and recorded (`calls`, `transcripts`). Whatever
differs between wire APIs is in `apis`. `scripted` stands in for a provider.
"""
