"""The `a11y` gate. HTML and JSX both become `tree.Tag`s, and one set of rules reads those."""
