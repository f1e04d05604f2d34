#!/usr/bin/env bash
# A JDK, Maven and Gradle, for the java pack's tests. Debian's Gradle is too old for the pack.
set -euo pipefail

if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends default-jdk-headless maven
fi
if ! command -v gradle >/dev/null; then
  [ -d /opt/scorecard/gradle/conda-meta ] || micromamba create -q -y -p /opt/scorecard/gradle -c conda-forge --no-deps 'gradle=9'
  ln -sf /opt/scorecard/gradle/bin/gradle /usr/local/bin/
fi
