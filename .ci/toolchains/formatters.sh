#!/usr/bin/env bash
# The formatters, other tools and hook managers that tests/fix drives.
set -euo pipefail

# Kept off PATH: each test lends its project only the tools that the project is meant to have.
tools=/opt/scorecard/formatters
mkdir -p "$tools/bin"

packages=(shfmt clang-format)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

if [ ! -x "$tools/python/bin/codespell" ]; then
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet 'bandit[sarif]' black isort codespell
fi
ln -sf "$tools"/python/bin/{bandit,black,isort,codespell} "$tools/bin/"

[ -d "$tools/node_modules/lefthook" ] ||
  npm install --prefix "$tools" --no-audit --no-fund --loglevel=error --ignore-scripts prettier@3 husky@9 lefthook@2

[ -x "$tools/bin/gofumpt" ] || GOBIN="$tools/bin" go install mvdan.cc/gofumpt@v0.9.2

rustfmt --version >/dev/null 2>&1 || rustup component add rustfmt
