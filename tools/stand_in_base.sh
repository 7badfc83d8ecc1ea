#!/usr/bin/env bash
# Builds a stand-in for the Dockerfile's base image out of Debian's packages, for a machine that
# cannot pull images. Needs root, mmdebstrap and buildah. Usage: stand_in_base.sh IMAGE
set -euo pipefail
image=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Like the official slim image, it has Python and certificates but no git, manuals or locales.
mmdebstrap --quiet --variant=apt \
  --include=python3,python3-venv,python-is-python3,ca-certificates \
  --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' \
  bookworm "$scratch/rootfs.tar"

container=$(buildah from scratch)
buildah add --quiet "$container" "$scratch/rootfs.tar" /
# A machine behind a proxy trusts more authorities than Debian does.
buildah copy --quiet "$container" /etc/ssl/certs/ca-certificates.crt /etc/ssl/host.crt
buildah config --env PIP_CERT=/etc/ssl/host.crt --env LANG=C.UTF-8 \
  --env PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
buildah commit --quiet --rm "$container" "$image"
