# The GitHub Action's image. It has one stage: a runner's legacy builder builds every stage before the last.
# BASE is any Debian image of release 12 or later. Whatever it lacks comes from Debian's packages.
ARG BASE=docker.io/library/node:24-trixie-slim

FROM ${BASE}
ARG DEBIAN_FRONTEND=noninteractive
# A mounted project belongs to another uid, and git would refuse to read it.
RUN set -eu; \
    packages="ca-certificates git shellcheck"; \
    python3 -c 'import ensurepip' 2>/dev/null || packages="$packages python3 python3-venv"; \
    command -v npm >/dev/null || packages="$packages nodejs npm"; \
    apt-get update -qq; \
    apt-get install -qq --no-install-recommends $packages >/dev/null; \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    git config --system --add safe.directory '*'
# `python` and `pip` for a project that brings no environment. Any uid may install into it.
RUN set -eu; \
    python3 -m venv /opt/python; \
    /opt/python/bin/pip install --quiet --no-cache-dir pytest; \
    chmod -R a+w /opt/python
COPY pyproject.toml README.md LICENSE /src/
COPY schemas /src/schemas
COPY scorecard /src/scorecard
# Scorecard's environment stays off PATH, so that it is never taken for the project's.
RUN set -eu; \
    python3 -m venv /opt/sc; \
    /opt/sc/bin/pip install --quiet --no-cache-dir /src uv; \
    ln -s /opt/sc/bin/sc /opt/sc/bin/scorecard /opt/sc/bin/uv /opt/sc/bin/uvx /usr/local/bin/; \
    rm -rf /src
ENV LANG=C.UTF-8 PATH=/opt/python/bin:$PATH
LABEL org.opencontainers.image.title="Scorecard" org.opencontainers.image.licenses="MIT"
# GitHub wants root and no WORKDIR. A shell here would drop variables such as INPUT_FAIL-ON.
ENTRYPOINT ["/opt/sc/bin/sc", "action"]
