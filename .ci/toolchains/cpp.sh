#!/usr/bin/env bash
# GCC, Make, CMake, Autotools and clang-tidy, for the cpp pack's tests.
set -euo pipefail

packages=(gcc g++ make cmake automake clang-tidy)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
