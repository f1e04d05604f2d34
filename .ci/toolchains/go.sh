#!/usr/bin/env bash
# Go and golangci-lint, for the go pack's tests.
set -euo pipefail

if ! command -v go >/dev/null; then
  micromamba create -q -y -p /opt/scorecard/go -c conda-forge go-nocgo
  ln -sf /opt/scorecard/go/bin/go /usr/local/bin/
fi
if ! command -v golangci-lint >/dev/null; then
  micromamba create -q -y -p /opt/scorecard/golangci-lint -c conda-forge --no-deps golangci-lint
  ln -sf /opt/scorecard/golangci-lint/bin/golangci-lint /usr/local/bin/
fi
