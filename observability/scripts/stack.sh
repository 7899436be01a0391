#!/usr/bin/env bash
# Runs the Docker stack for the Makefile. See docs/stack.md.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly tokens=observability/tokens
# Each service that publishes a port, and the variable that moves it.
readonly published=(grafana:GRAFANA_PORT prometheus:PROMETHEUS_PORT belljar:BELLJAR_PORT collector:OTLP_PORT)

fail() {
  echo "$1" >&2
  exit 1
}

compose() {
  docker compose --file docker-compose.yml "$@"
}

require_docker() {
  local instead="or run 'make demo', which needs no Docker." version major minor
  command -v docker >/dev/null || fail "Docker is not installed: install it, $instead"
  version=$(docker compose version --short 2>/dev/null) ||
    fail "Docker has no Compose plugin: install Compose 2.24 or later, $instead"
  IFS=. read -r major minor _ <<<"${version#v}"
  ((major > 2 || (major == 2 && minor >= 24))) ||
    fail "Docker Compose $version is too old: upgrade to 2.24 or later, $instead"
  docker info >/dev/null 2>&1 ||
    fail "Docker's engine does not answer this user ('docker info' says why): start it, $instead"
}

is_running() {
  [[ -n $(compose ps --quiet --status running "$1" 2>/dev/null) ]]
}

# `up` makes the tokens and `down` removes them, so without them there is no need to ask Docker.
is_up() {
  [[ -d $tokens ]] && is_running agent
}

require_up() {
  is_up || fail "The stack is not running: start it with 'make up'."
}

# setting SERVICE KEY, from the configuration as Compose resolves it: only Compose reads .env.
setting() {
  awk -v service="  $1:" -v key="$2:" \
    '/^  [^ ]/ { inside = ($0 == service) } inside && $1 == key { gsub(/"/, ""); print $2 }' <<<"$config"
}

require_free_ports() {
  local entry service port
  for entry in "${published[@]}"; do
    service=${entry%:*}
    port=$(setting "$service" published)
    if ! is_running "$service" && (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
      fail "Port $port is taken: free it, or set ${entry#*:} to another port in .env."
    fi
  done
}

random_token() {
  od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

make_tokens() (
  grep -qs OPERATOR_TOKEN "$tokens/host.env" && [[ -s $tokens/agent.env ]] && return
  umask 077
  mkdir -p "$tokens"
  host_token=$(random_token)
  printf 'BELLJAR_TOKEN=%s\nOPERATOR_TOKEN=%s\n' "$host_token" "$(random_token)" >"$tokens/host.env"
  printf 'MCP_TOKEN=%s\nASK_TOKEN=%s\n' "$host_token" "$(random_token)" >"$tokens/agent.env"
)

url() {
  echo "http://127.0.0.1:$(setting "$1" published)"
}

up() {
  require_docker
  config=$(compose config)
  require_free_ports
  make_tokens
  if ! { compose up --build --detach --wait && compose exec -T agent bash /app/scripts/check.sh ready; }; then
    fail "The stack did not come up: see above and 'docker compose logs'; 'make down' removes it."
  fi
  cat <<TEXT

Grafana     $(url grafana)
Alerts      $(url prometheus)/alerts
MCP         $(url belljar)/mcp  (bearer token in $tokens/host.env)
OTLP/HTTP   $(url collector)

Content capture is on: traces hold prompts, arguments and results, for 24 hours.
Next: open Grafana and run 'make loop'. 'make smoke' checks the stack; 'make down' removes it.
TEXT
  local mode
  mode=$(setting agent LLM_MODE)
  [[ ${mode:-mock} == mock ]] ||
    echo "LLM_MODE is $mode: the agent spends real tokens every 15 s until 'make down'."
}

case ${1:-} in
  up) up ;;
  down)
    require_docker
    compose down --volumes --remove-orphans --rmi local
    rm -rf "$tokens"
    ;;
  is-up) is_up ;;
  scenario)
    require_up
    OPERATOR_TOKEN=$(sed -n 's/^OPERATOR_TOKEN=//p' "$tokens/host.env") \
      compose exec -T --env OPERATOR_TOKEN agent sh /app/scripts/scenario.sh "${@:2}"
    ;;
  smoke)
    require_up
    compose exec -T agent bash /app/scripts/check.sh smoke
    ;;
  *) fail "Usage: $0 up | down | is-up | smoke | scenario NAME [FLAGS]" ;;
esac
