name: Scorecard MCP audit
description: Score an MCP server from 0 to 100, and fail under a minimum. It runs the server's code.
branding:
  icon: check-circle
  color: green

inputs:
  target:
    description: >-
      A project or script, an npm name[@version], pypi:NAME, github:OWNER/REPO, a URL, CONFIG#NAME or a saved tool
      list. Required unless `args` is the whole command.
    required: false
  args:
    description: Arguments for the target, or the whole command when there is no target. Quoted as for a shell.
    required: false
  min-quality:
    description: Fail under this quality score.
    required: false
  min-score:
    description: Fail under this convention score. It is 80 when neither this nor `min-quality` is given.
    required: false
  site:
    description: Score a URL on loopback as a public site, and not by its tools alone.
    default: "false"
  profile:
    description: Score one group of checks. One of all, security, quality, agent-ready.
    default: all
  fail-on:
    description: Fail on a finding this severe or worse. One of none, error, warning.
    default: none
  baseline:
    description: A report saved by `sc mcp --json`. A lower score or a breaking change then fails.
    required: false
  env:
    description: Variables for the server, one NAME=VALUE a line.
    required: false
  headers:
    description: 'Headers for a hosted endpoint, one "Name: value" a line.'
    required: false
  timeout:
    description: Seconds for all of the server's replies.
    default: "30"
  report:
    description: Write the JSON report to this file.
    required: false
  comment:
    description: "Keep one comment on the pull request up to date. Needs `pull-requests: write`."
    default: "false"
  upload-sarif:
    description: "Send the findings to code scanning. Needs `security-events: write`."
    default: "false"
  token:
    description: For the comment and the upload. The server never gets it.
    default: ${{ github.token }}

outputs:
  quality:
    description: The quality score, from 0 to 100. Empty when no tools were listed.
    value: ${{ steps.audit.outputs.quality }}
  score:
    description: The convention score, from 0 to 100.
    value: ${{ steps.audit.outputs.score }}
  grade:
    description: The convention score's grade, A, B, C, D or F.
    value: ${{ steps.audit.outputs.grade }}
  passed:
    description: '"true" or "false".'
    value: ${{ steps.audit.outputs.passed }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../host/install.sh"
    - id: audit
      shell: bash
      run: exec "$SC" mcp action
      env:
        SC: ${{ steps.install.outputs.sc }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_MIN_QUALITY: ${{ inputs.min-quality }}
        INPUT_SITE: ${{ inputs.site }}
        INPUT_MIN_SCORE: ${{ inputs.min-score }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_HEADERS: ${{ inputs.headers }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_TOKEN: ${{ inputs.token }}
