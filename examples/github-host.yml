# Save as .github/workflows/scorecard.yml. For any language: set up its toolchain as usual.
name: Scorecard
on:
  push:
    branches: [main]
  pull_request:
  merge_group:
permissions:
  contents: read
  pull-requests: write # for the comment
  security-events: write # for code scanning
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false # or the project's tests could read the token in git's config
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[test]"
      # The default branch records what each test reaches. A pull request then runs only the tests that it affects.
      - id: cache
        uses: actions/cache/restore@v5
        with:
          path: .sc/cache
          key: scorecard-${{ runner.os }}-${{ github.sha }}
          restore-keys: scorecard-${{ runner.os }}-
      - uses: OWNER/scorecard/host@main
        with:
          comment: true
          format: all # also keeps the HTML page as an artifact
      # Also after a failure: the next push then reruns only what failed or changed.
      - if: ${{ !cancelled() && steps.cache.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v5
        with:
          path: .sc/cache
          key: ${{ steps.cache.outputs.cache-primary-key }}
