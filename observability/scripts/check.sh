#!/usr/bin/env bash
# Checks the stack through its APIs, from the agent's container.
#   check.sh ready   Prometheus holds the samples that the first loop will be measured against
#   check.sh smoke   a loop reaches Tempo, Loki, Prometheus and the alerts
set -euo pipefail

# For all checks together. Each is tried at least once.
readonly deadline=${CHECK_SECONDS:-120}
failed=0

# expect WHAT TEXT CURL_ARGUMENTS...: waits for an answer that contains TEXT.
expect() {
  local what=$1 text=$2 answer
  shift 2
  until answer=$(curl -sS --noproxy '*' --fail-with-body --max-time 10 --get "$@" 2>&1) &&
    [[ $answer == *"$text"* ]]; do
    if ((SECONDS >= deadline)); then
      echo "FAIL  $what; the last answer was: ${answer:0:300}"
      failed=1
      return
    fi
    sleep 1
  done
  echo "ok    $what"
}

expect_series() {
  expect "$1" '"value":' http://prometheus:9090/api/v1/query --data-urlencode "query=$2"
}

ready() {
  expect_series "Prometheus has the host's metrics" 'rate(belljar_tool_repeats_total[1m])'
  expect_series "Prometheus has the agent's metrics" 'rate(agent_tokens_total[1m])'
  expect_series "Prometheus has the shop's metrics" 'rate(http_requests_total[1m])'
}

smoke() {
  local output trace name
  output=$(sh "$(dirname "$0")/scenario.sh" loop)
  if [[ ! $output =~ [0-9a-f]{32} ]]; then
    echo "FAIL  the loop scenario printed no trace id: $output"
    exit 1
  fi
  trace=${BASH_REMATCH[0]}
  echo "ok    the loop ran, as trace $trace"

  # These two clear a minute after the loop, so they come first.
  for name in RunawayAgentLoop TokenBurnRate; do
    expect_series "$name fires" "ALERTS{alertname=\"$name\", alertstate=\"firing\"}"
  done
  expect_series "the host counted the repeats" 'belljar_tool_repeats_total > 5'
  expect_series "the agent counted the stop" 'agent_runs_total{agent_termination_reason="max_steps"} > 0'

  expect "Tempo has the agent's spans" 'invoke_agent' "http://tempo:3200/api/v2/traces/$trace"
  expect "Tempo has the tool's spans" 'SPAN_KIND_SERVER' "http://tempo:3200/api/v2/traces/$trace"
  expect_series "Tempo draws the service graph" \
    'traces_service_graph_request_total{client="sre-copilot", server="get_service_status"}'
  for name in sre-copilot mcp-ops-tools; do
    expect "Loki has the logs of $name" '"values":' http://loki:3100/loki/api/v1/query_range \
      --data-urlencode "query={service_name=\"$name\"} | trace_id=\"$trace\""
  done
  expect "Grafana has the dashboard" 'AI Agent Observability' http://grafana:3000/api/search
  for name in prometheus tempo loki; do
    expect "Grafana reaches $name" '"OK"' "http://grafana:3000/api/datasources/uid/$name/health"
  done
}

case ${1:-} in
  ready) ready ;;
  smoke) smoke ;;
  *) echo "Usage: $0 ready | smoke" >&2 && exit 2 ;;
esac
exit "$failed"
