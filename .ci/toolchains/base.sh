#!/usr/bin/env bash
# A browser for the HTML report, actionlint for the workflows, Git LFS, and a Python for each of the recorder's tracers.
set -euo pipefail

if ! command -v chromium >/dev/null || ! command -v ps >/dev/null || ! command -v cc >/dev/null ||
  ! command -v git-lfs >/dev/null; then
  apt-get update -qq
  apt-get install -qq --yes chromium procps gcc git-lfs
fi

from_conda() { # PROGRAM PACKAGE
  [ -x "/opt/scorecard/$1/bin/$1" ] || micromamba create -q -y -p "/opt/scorecard/$1" -c conda-forge "$2"
  ln -sf "/opt/scorecard/$1/bin/$1" /usr/local/bin/
}

command -v actionlint >/dev/null || from_conda actionlint actionlint
for version in 3.11 3.13; do
  if ! "python$version" -V >/dev/null 2>&1 && ! compgen -G "$HOME/.pyenv/versions/$version.*" >/dev/null; then
    from_conda "python$version" "python=$version"
  fi
done
