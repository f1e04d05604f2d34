#!/usr/bin/env bash
# Make localhost/scorecard-base from Debian's packages, for a machine that cannot pull a base image.
# Needs root, debootstrap and buildah. Usage: scripts/debian-base.sh [SUITE [MIRROR]]
set -euo pipefail

files=$(mktemp -d)
trap 'rm -rf --one-file-system "$files"' EXIT
chmod 755 "$files"
debootstrap --variant=minbase "${1:-trixie}" "$files" ${2:+"$2"} >/dev/null
rm -f "$files"/var/cache/apt/archives/*.deb
container=$(buildah from scratch)
buildah add --quiet "$container" "$files" /
buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
buildah commit --quiet --rm "$container" localhost/scorecard-base
