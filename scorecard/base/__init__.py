"""What every other folder stands on: errors, paths, files, values, rules, schemas and child processes."""
