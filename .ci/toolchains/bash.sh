#!/usr/bin/env bash
# Bats and ShellCheck, for the bash pack's tests.
set -euo pipefail

packages=(bats shellcheck)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
