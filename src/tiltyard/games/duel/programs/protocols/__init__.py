"""Other platforms' checker protocols. The runner uses a module's `Checker` in place of private/checker.py."""
