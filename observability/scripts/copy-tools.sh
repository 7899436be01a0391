#!/bin/sh
# copy-tools.sh FROM TO: copies the components that TO lacks, and gives them to TO's owner.
set -eu

for component in "$1"/*.wasm; do
  copy=$2/${component##*/}
  if [ ! -e "$copy" ] && [ ! -L "$copy" ]; then
    cp "$component" "$copy"
    chown --reference="$2" "$copy"
  fi
done
