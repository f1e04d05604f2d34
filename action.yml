name: Scorecard quality gate
description: Judge a change's types, tests, complexity, secrets and lint, in a container with Python and Node.
branding:
  icon: check-circle
  color: green
inputs:
  path:
    description: The project's folder in the checkout.
    default: .
  config:
    description: A config file, from the top of the checkout. By default, analyzer.toml in the project's folder.
  fail-on:
    description: The gates that fail the step, or `none`. By default the config's, else types,tests,crap,secrets,lint.
  diff:
    description: A branch, tag or commit to compare with, or `none` for the whole tree. By default, the event's base.
  install:
    description: How to install the project's dependencies. `auto` follows its lock files; `none`; or a bash command.
    default: auto
  budget-seconds:
    description: One clock for all of the project's commands. By default the config's, else 120.
  comment:
    description: Keep one comment on the pull request. Needs write permission for pull-requests.
    default: "false"
  upload-sarif:
    description: >-
      Send the findings to code scanning. Needs write permission for security-events.
      `auto` does so in a public repository, when `format` is sarif or all.
    default: auto
  format:
    description: What to upload. `sarif` or `all` feeds code scanning; `html`, `json` and `md` upload nothing.
    default: sarif
  category:
    description: Keeps this step's comment and alerts apart from another's, as in a matrix. By default, made from `path`.
  token:
    description: For fetching history, the comment and the upload. The project's commands do not get it.
    default: ${{ github.token }}
  spec:
    description: A file, from the top of the checkout. The files and public items that it names must exist.
  mutation:
    description: The mutation gate's mode. One of off, diff, full. By default the config's, else off.
  baseline:
    description: Fail only on findings that the project's .sc/baseline.json lacks.
    default: "false"
  version:
    description: Has no effect. The ref after `@` chooses the version.
  build-from-source:
    description: Has no effect. The action always runs its own source.
outputs:
  verdict:
    description: pass or fail. A run that could not finish is fail.
  sarif-file:
    description: The SARIF file, from the top of the workspace.
  report-file:
    description: The JSON report, from the top of the workspace.
runs:
  using: docker
  image: Dockerfile
