#!/bin/sh
# copy-tools.sh BUILT API TO: copies the components in BUILT and the files in API that TO lacks, and
# gives them to TO's owner.
set -eu

for file in "$1"/*.wasm "$2"/*; do
  copy=$3/${file##*/}
  if [ ! -e "$copy" ] && [ ! -L "$copy" ]; then
    cp "$file" "$copy"
    chown --reference="$3" "$copy"
  fi
done
