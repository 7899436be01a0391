# Production's alerts. The demo runs the same file less its `for:` lines; see start-demo.sh.
# Where the agent and the host both count something, `or` makes one alert of the two.
groups:
  - name: agents
    rules:
      - alert: RunawayAgentLoop
        expr: |
          sum by (gen_ai_tool_name) (increase(agent_tool_repeated_calls_total{belljar_repeat="repeat"}[1m])) > 5
          or
          sum by (gen_ai_tool_name) (increase(belljar_tool_repeats_total{belljar_repeat="repeat"}[1m])) > 5
        for: 1m
        labels: { owner: agent-team, severity: page }
        annotations:
          summary: An agent repeats the same call to {{ $labels.gen_ai_tool_name }}
          runbook: docs/alerts.md#runawayagentloop
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=20"

      - alert: TokenBurnRate
        expr: sum by (gen_ai_agent_name) (increase(agent_tokens_total[1m])) > 80000
        for: 2m
        labels: { owner: agent-team, severity: page }
        annotations:
          summary: "{{ $labels.gen_ai_agent_name }} uses over 80,000 tokens a minute"
          runbook: docs/alerts.md#tokenburnrate
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=8"

      - alert: AgentToolCycle
        expr: |
          sum by (gen_ai_tool_name) (increase(agent_tool_repeated_calls_total{belljar_repeat="cycle"}[5m])) > 2
          or
          sum by (gen_ai_tool_name) (increase(belljar_tool_repeats_total{belljar_repeat="cycle"}[5m])) > 2
        for: 2m
        labels: { owner: agent-team, severity: ticket }
        annotations:
          summary: An agent goes round a cycle of calls that includes {{ $labels.gen_ai_tool_name }}
          runbook: docs/alerts.md#agenttoolcycle
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=20"

      - alert: ModelErrorRate
        expr: |
          sum by (gen_ai_request_model) (rate(agent_model_calls_total{status="error"}[2m]))
          / sum by (gen_ai_request_model) (rate(agent_model_calls_total[2m])) > 0.1
        for: 5m
        labels: { owner: agent-team, severity: page }
        annotations:
          summary: Over 10% of requests to {{ $labels.gen_ai_request_model }} fail
          runbook: docs/alerts.md#modelerrorrate
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=21"

      - alert: AgentStepsHigh
        expr: |
          histogram_quantile(0.95,
            sum by (gen_ai_agent_name, agent_prompt_version, le) (rate(agent_run_steps_bucket[5m]))
          ) > 6
        for: 10m
        labels: { owner: agent-team, severity: ticket }
        annotations:
          summary: Runs with prompt {{ $labels.agent_prompt_version }} take over 6 steps at p95
          runbook: docs/alerts.md#agentstepshigh
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=12"

      - alert: GuardrailStops
        expr: |
          sum by (gen_ai_agent_name, agent_termination_reason) (
            increase(agent_runs_total{agent_termination_reason=~"max_steps|loop_detected|budget_exceeded"}[5m])
          ) > 0
        for: 2m
        labels: { owner: agent-team, severity: ticket }
        annotations:
          summary: A guardrail stopped a run with {{ $labels.agent_termination_reason }}
          runbook: docs/alerts.md#guardrailstops
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=20"

      # Called by now, but not by two minutes ago, by an agent already at work ten minutes before that.
      - alert: AgentUsedNewTool
        expr: |
          sum by (gen_ai_agent_name, gen_ai_tool_name) (agent_tool_calls_total) > 0
          unless
          sum by (gen_ai_agent_name, gen_ai_tool_name) (max_over_time(agent_tool_calls_total[7d] offset 2m)) > 0
          and on (gen_ai_agent_name)
          sum by (gen_ai_agent_name) (max_over_time(agent_tool_calls_total[7d] offset 12m)) > 0
        for: 1m
        labels: { owner: security, severity: ticket }
        annotations:
          summary: "{{ $labels.gen_ai_agent_name }} called {{ $labels.gen_ai_tool_name }} for the first time"
          runbook: docs/alerts.md#agentusednewtool
          evidence: "{{ $externalLabels.grafana }}/d/agent?viewPanel=9"

  - name: tools
    rules:
      # A write that a person did not approve is no fault of the tool's, but the agent cannot tell.
      - alert: MCPToolErrorRate
        expr: |
          sum by (gen_ai_tool_name) (rate(belljar_tool_calls_total{belljar_outcome!~"ok|declined"}[2m]))
          / sum by (gen_ai_tool_name) (rate(belljar_tool_calls_total[2m])) > 0.5
          or
          sum by (gen_ai_tool_name) (rate(agent_tool_calls_total{status="error", gen_ai_tool_name!=""}[2m]))
          / sum by (gen_ai_tool_name) (rate(agent_tool_calls_total[2m])) > 0.5
          unless
          sum by (gen_ai_tool_name) (rate(belljar_tool_approvals_total{belljar_decision!="approved"}[3m])) > 0
        for: 2m
        labels: { owner: tool-team, severity: page }
        annotations:
          summary: Over half of the calls to {{ $labels.gen_ai_tool_name }} fail
          runbook: docs/alerts.md#mcptoolerrorrate
          evidence: "{{ $externalLabels.grafana }}/d/tools?var-tool={{ $labels.gen_ai_tool_name }}"

      - alert: MCPToolSlow
        expr: |
          histogram_quantile(0.95,
            sum by (gen_ai_tool_name, le) (rate(mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name!=""}[2m]))
          ) > 2
        for: 10m
        labels: { owner: tool-team, severity: ticket }
        annotations:
          summary: "{{ $labels.gen_ai_tool_name }} takes over 2 s at p95"
          runbook: docs/alerts.md#mcptoolslow
          evidence: "{{ $externalLabels.grafana }}/d/tools?var-tool={{ $labels.gen_ai_tool_name }}"

  - name: host
    rules:
      - alert: SandboxDenials
        expr: sum by (gen_ai_tool_name, belljar_capability) (increase(belljar_tool_denials_total[5m])) > 0
        for: 1m
        labels: { owner: security, severity: ticket }
        annotations:
          summary: The sandbox refused {{ $labels.belljar_capability }} to {{ $labels.gen_ai_tool_name }}
          runbook: docs/alerts.md#sandboxdenials
          evidence: "{{ $externalLabels.grafana }}/d/tools?var-tool={{ $labels.gen_ai_tool_name }}"

      - alert: WriteDeclined
        expr: sum by (gen_ai_tool_name) (increase(belljar_tool_approvals_total{belljar_decision="declined"}[5m])) > 0
        for: 1m
        labels: { owner: security, severity: ticket }
        annotations:
          summary: Somebody declined a write by {{ $labels.gen_ai_tool_name }}
          runbook: docs/alerts.md#writedeclined
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=13"

      - alert: ApprovalExpired
        expr: sum by (gen_ai_tool_name) (increase(belljar_tool_approvals_total{belljar_decision="expired"}[5m])) > 0
        for: 1m
        labels: { owner: platform, severity: ticket }
        annotations:
          summary: Nobody decided on a write by {{ $labels.gen_ai_tool_name }}
          runbook: docs/alerts.md#approvalexpired
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=13"

      - alert: HostOverloaded
        expr: sum by (gen_ai_tool_name) (increase(belljar_tool_calls_total{belljar_outcome="overloaded"}[2m])) > 0
        for: 5m
        labels: { owner: platform, severity: page }
        annotations:
          summary: Calls to {{ $labels.gen_ai_tool_name }} are turned away for lack of room
          runbook: docs/alerts.md#hostoverloaded
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=14"

      - alert: SessionsHigh
        expr: max by (instance) (belljar_http_sessions) > 3200
        for: 10m
        labels: { owner: platform, severity: ticket }
        annotations:
          summary: Over 3,200 sessions are open on {{ $labels.instance }}
          runbook: docs/alerts.md#sessionshigh
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=15"

      - alert: SettingsFailing
        expr: max by (instance) (belljar_settings_failing) > 0
        for: 2m
        labels: { owner: platform, severity: page }
        annotations:
          summary: The settings do not load on {{ $labels.instance }}
          runbook: docs/alerts.md#settingsfailing
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=17"

      - alert: AuthFailures
        expr: sum by (instance) (increase(belljar_auth_failures_total[5m])) > 20
        for: 10m
        labels: { owner: security, severity: ticket }
        annotations:
          summary: Requests keep failing to authenticate on {{ $labels.instance }}
          runbook: docs/alerts.md#authfailures
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=16"

      - alert: ComponentLoadFailure
        expr: max by (instance) (belljar_component_failing) > 0
        for: 5m
        labels: { owner: platform, severity: ticket }
        annotations:
          summary: A component does not load on {{ $labels.instance }}
          runbook: docs/alerts.md#componentloadfailure
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=8"

      - alert: TelemetryDropped
        expr: sum by (job, belljar_reason) (increase(belljar_telemetry_dropped_total[5m])) > 0
        for: 10m
        labels: { owner: platform, severity: ticket }
        annotations:
          summary: "{{ $labels.job }} drops telemetry: {{ $labels.belljar_reason }}"
          runbook: docs/alerts.md#telemetrydropped
          evidence: "{{ $externalLabels.grafana }}/d/tools?viewPanel=10"
