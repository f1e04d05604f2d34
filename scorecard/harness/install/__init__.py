"""Writing hooks into a repository, for `sc init` and `sc harness --fix`."""
