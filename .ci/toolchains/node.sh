#!/usr/bin/env bash
# Node.js, and the runners, linters and package managers that the node pack's tests drive.
set -euo pipefail

if ! command -v node >/dev/null || ! command -v npm >/dev/null; then
  micromamba create -q -y -p /opt/scorecard/nodejs -c conda-forge 'nodejs=22'
  ln -sf /opt/scorecard/nodejs/bin/{node,npm,npx} /usr/local/bin/
fi

# Kept off PATH: each test lends its project only the tools that the project is meant to have.
install() {
  local tools=/opt/scorecard/$1
  shift
  if [ "$(cat "$tools/installed" 2>/dev/null)" != "$*" ]; then
    mkdir -p "$tools"
    npm install --prefix "$tools" --no-audit --no-fund --loglevel=error "$@"
    echo "$*" >"$tools/installed"
  fi
}
install node @biomejs/biome@2 @vitest/coverage-v8@4 c8@10 eslint@9 jest@30 mocha@11 nyc@17 oxlint@1 pnpm@10 standard@17 typescript@5 typescript-eslint@8 vite@7 vitest@4 yarn@1

# The oldest and the newest runners that the recorder supports. The newest need a newer Node.
install node-oldest collect-v8-coverage@1.0.2 jest@29 vite@6.4 vitest@3.2
if [ ! -x /opt/scorecard/node-newest/runtime/bin/node ]; then
  micromamba create -q -y -p /opt/scorecard/node-newest/runtime -c conda-forge 'nodejs=26'
fi
PATH=/opt/scorecard/node-newest/runtime/bin:$PATH install node-newest @yarnpkg/cli-dist@4 jest@30 vite@8 vitest@5
