#!/usr/bin/env bash
# cargo-mutants, for the test of Rust's mutation check. conda-forge has no build of it; a debug one is the quickest.
set -euo pipefail

rustup show active-toolchain >/dev/null 2>&1 || rustup default stable
cargo mutants --version >/dev/null 2>&1 || cargo install --locked --debug cargo-mutants --version 27.1.0
