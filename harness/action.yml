name: Scorecard harness
description: Grade a repository's readiness for coding agents, from L0 to L4.
branding:
  icon: check-square
  color: green
inputs:
  min-level:
    description: Fail when the gated level is below this, from 0 to 4.
    default: "0"
  gate:
    description: The score that min-level judges, maturity or effective. Empty leaves it to the config, then maturity.
    default: ""
  config:
    description: A config file to use in place of .harness-score.json, from working-directory.
    default: ""
  include-user-harness:
    description: Add the harness files in the runner's home folder to the effective score.
    default: "false"
  include-system-harness:
    description: Add the system scope to the effective score.
    default: "false"
  working-directory:
    description: The folder to grade.
    default: "."
  badge:
    description: Where to write the SVG badge, from working-directory. Empty writes none.
    default: harness-badge.svg
  report:
    description: Where to write the Markdown report, from working-directory. Empty writes none.
    default: ""
  comment:
    description: Keep one pull request comment, with the change since the base. Needs pull-requests write permission.
    default: "false"
  token:
    description: The token for the comment, and for fetching the base.
    default: ${{ github.token }}
  version:
    description: Has no effect. The ref after `@` chooses the version.
outputs:
  level:
    description: The maturity level, 0 to 4. Unset when the scan is incomplete.
    value: ${{ steps.grade.outputs.level }}
  level-name:
    description: The maturity level's name.
    value: ${{ steps.grade.outputs.level-name }}
  percent:
    description: The maturity score, 0 to 100.
    value: ${{ steps.grade.outputs.percent }}
  effective-level:
    description: The level with the other scopes added. Unset when any of them is incomplete.
    value: ${{ steps.grade.outputs.effective-level }}
  effective-percent:
    description: The score with the other scopes added.
    value: ${{ steps.grade.outputs.effective-percent }}
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../host/install.sh"
    - id: grade
      shell: bash
      run: exec "$SC" harness --action
      env:
        SC: ${{ steps.install.outputs.sc }}
        INPUT_MIN_LEVEL: ${{ inputs.min-level }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_INCLUDE_USER_HARNESS: ${{ inputs.include-user-harness }}
        INPUT_INCLUDE_SYSTEM_HARNESS: ${{ inputs.include-system-harness }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BADGE: ${{ inputs.badge }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
