"""The `html` gate, and the parsed pages that `links` and `a11y` read too."""
