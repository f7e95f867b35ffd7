"""The web app. It parses requests, calls the store, starts commands as subprocesses and shows their results."""
