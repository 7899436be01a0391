#!/bin/sh
# scenario.sh NAME [FLAGS]: runs in the agent's container, which holds ASK_TOKEN.
exec belljar-demo scenario "$@" --agent http://agent:9464 --shop http://shop:18080 \
  --host http://belljar:8080/mcp
