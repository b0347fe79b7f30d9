"""The command line: thin verbs that import their work late."""
