#!/bin/sh
# Starts Prometheus on a copy of this folder's settings in which no alert waits.
set -eu

here=$(dirname "$0")
copy=$(mktemp -d)
cp "$here/prometheus.yml" "$copy"
sed '/^ *for:/d' "$here/alerts.yml" >"$copy/alerts.yml"
exec prometheus --config.file="$copy/prometheus.yml" "$@"
