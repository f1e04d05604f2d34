name: Scorecard quality gate on the runner
description: Judge a change with the runner's own toolchains, and the dependencies that earlier steps installed.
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
    default: none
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
    description: What to upload. `sarif` feeds code scanning, `html` keeps the page as an artifact, `all` is both.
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
    value: ${{ steps.gate.outputs.verdict }}
  sarif-file:
    description: The SARIF file, from the top of the workspace.
    value: ${{ steps.gate.outputs.sarif-file }}
  report-file:
    description: The JSON report, from the top of the workspace.
    value: ${{ steps.gate.outputs.report-file }}
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - id: gate
      shell: bash
      # With exec, no shell that holds the token outlives the start.
      run: exec "$SC" action
      env:
        SC: ${{ steps.install.outputs.sc }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_DIFF: ${{ inputs.diff }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_BUDGET_SECONDS: ${{ inputs.budget-seconds }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_MUTATION: ${{ inputs.mutation }}
        INPUT_BASELINE: ${{ inputs.baseline }}
    - id: artifact
      if: ${{ !cancelled() && steps.gate.outputs.report-file && (inputs.format == 'html' || inputs.format == 'all') }}
      shell: bash
      # A workflow run has one artifact of a name, so each category, folder and job of a matrix gets its own.
      run: |
        part=${CATEGORY:-${FOLDER#.}}
        name=scorecard-report${part:+-$part}${INDEX:+-$INDEX}
        echo "name=${name//[^A-Za-z0-9._-]/-}" >>"$GITHUB_OUTPUT"
      env:
        CATEGORY: ${{ inputs.category }}
        FOLDER: ${{ inputs.path }}
        INDEX: ${{ strategy.job-total > 1 && format('{0}', strategy.job-index) || '' }}
    - if: ${{ !cancelled() && steps.artifact.outputs.name }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.artifact.outputs.name }}
        path: sc-results.html
        overwrite: true
