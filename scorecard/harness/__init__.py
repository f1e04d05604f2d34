"""`sc harness`: how ready a repository is for coding agents. `report.grade` is the entry point."""
