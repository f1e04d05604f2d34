- id: sc
  name: Scorecard
  description: Types, affected tests, CRAP, secrets, lint and imports, on exactly what is committed or pushed.
  entry: scorecard hook
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: sc-fix
  name: Scorecard (fix, then judge)
  description: Formats and fixes what is staged, stages the result, and then runs the whole gate.
  entry: scorecard hook --fix
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: sc-quick
  name: Scorecard (no tests)
  description: Every gate but tests and CRAP, for teams that run tests and CRAP on push.
  entry: scorecard hook --quick
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: sc-harness
  name: Scorecard harness
  description: Keeps the repository ready for coding agents.
  entry: scorecard harness
  args: [--min-level, "1"]
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
