#!/bin/sh
# Stands in for a Docker engine: configuration goes to the real Compose, the rest to a log.
echo "$*" >>docker.log
case "$*" in
  "compose version --short") echo "${FAKE_COMPOSE_VERSION:-5.5.1}" ;;
  info) exit "${FAKE_INFO_STATUS:-0}" ;;
  "compose "*" config") shift && exec docker-compose "$@" ;;
  "compose "*" ps "*) printf '%s' "${FAKE_CONTAINER:-}" ;;
  "compose "*" up "*) exit "${FAKE_UP_STATUS:-0}" ;;
esac
