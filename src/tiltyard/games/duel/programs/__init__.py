"""Programs that are copied into the referee's hosts. They use only the standard library of Python 3.11."""
