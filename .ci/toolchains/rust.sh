#!/usr/bin/env bash
# Rust with clippy, LLVM's coverage tools and cargo-llvm-cov, for the rust pack's tests. Needs rustup.
set -euo pipefail

rustup show active-toolchain >/dev/null 2>&1 || rustup default stable
for component in clippy llvm-tools; do
  rustup component list --installed | grep "^$component" >/dev/null || rustup component add "$component"
done
if ! command -v cargo-llvm-cov >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p /opt/scorecard/cargo-llvm-cov -c conda-forge --no-deps cargo-llvm-cov
    ln -sf /opt/scorecard/cargo-llvm-cov/bin/cargo-llvm-cov /usr/local/bin/
  else
    cargo install --locked cargo-llvm-cov
  fi
fi
