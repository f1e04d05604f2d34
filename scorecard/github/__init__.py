"""GitHub Actions: the runner's files and commands, the event, and the REST API."""
