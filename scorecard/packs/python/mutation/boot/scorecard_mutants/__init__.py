"""What tests mutants inside a project's interpreter: Python 3.8 or later, with nothing of ours installed."""

FOLDER = "SCORECARD_MUTANTS"  # Holds the file `plan`, and gets the file `results`.
