"""Facts about a server in; scored checks and unscored findings out."""
