#!/usr/bin/env bash
# PHP, Composer, PHPUnit and pcov, for the php pack's tests.
set -euo pipefail

packages=(php-cli php-xml php-mbstring php-pcov phpunit composer)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
