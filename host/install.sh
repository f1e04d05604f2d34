#!/usr/bin/env bash
# Install this copy of Scorecard for the composite actions, apart from the project's environment.
# Sets the step output `sc` to the program's path.
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# One job can use two versions of the action.
venv="${RUNNER_TEMP:?}/scorecard-$(printf %s "$source" | cksum | cut -d' ' -f1)"
bin=$venv/bin
if [[ ${RUNNER_OS:-} == Windows ]]; then bin=$venv/Scripts; fi

# The project may have put an older Python first on PATH. The runner's tool cache has others.
find_python() {
  local python
  for python in python3 python python3.{14,13,12,11} /usr/bin/python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/{bin/python3,python.exe}; do
    if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "::error title=Scorecard::Scorecard needs Python 3.11 or later. Add actions/setup-python before this step." >&2
  return 2
}

if [[ ! -e $venv/ready ]]; then
  python=$(find_python)
  # -I: a venv.py or pip.py in the checkout must not run.
  "$python" -I -m venv --clear "$venv"
  "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$source" uv
  touch "$venv/ready"
fi
echo "sc=$bin/sc" >>"${GITHUB_OUTPUT:?}"
