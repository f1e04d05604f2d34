#!/usr/bin/env bash
# The .NET SDK, for the csharp pack's tests.
set -euo pipefail

if ! command -v dotnet >/dev/null; then
  [ -d /opt/scorecard/dotnet/conda-meta ] || micromamba create -q -y -p /opt/scorecard/dotnet -c conda-forge 'dotnet-sdk=10'
  ln -sf /opt/scorecard/dotnet/lib/dotnet/dotnet /usr/local/bin/
fi
