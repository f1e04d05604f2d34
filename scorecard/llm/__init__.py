"""A language model's review of the code against a spec or an intent. It advises, and decides nothing."""

from scorecard.job import late

reviewer = late("scorecard.llm.review:check")
"""For `Request.reviewer`."""
