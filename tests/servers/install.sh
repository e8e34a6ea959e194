#!/bin/sh
# Installs what the tests marked `servers` start: an S3 server and a Kubernetes control plane
# into .servers/, and a browser. Does nothing when they are there.
set -eu

servers="$(cd "$(dirname "$0")/../.." && pwd)/.servers"

for program in weed etcd kube-apiserver kube-controller-manager kubectl; do
    if [ ! -x "$servers/bin/$program" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "The test servers come from conda-forge: install micromamba first." >&2
            exit 1
        fi
        micromamba create --yes --quiet --prefix "$servers" --override-channels --channel conda-forge \
            seaweedfs etcd kubernetes-server kubernetes-client
        break
    fi
done

if ! command -v chromium >/dev/null; then
    if [ "$(id -u)" -eq 0 ]; then as_root=env; else as_root=sudo; fi
    $as_root apt-get update --quiet
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --quiet --no-install-recommends chromium fonts-dejavu-core
fi
