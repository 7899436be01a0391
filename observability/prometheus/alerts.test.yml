# promtool test rules observability/prometheus/alerts.test.yml
# Each case has a series that must fire, and beside it series that must not.
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: repeats fire once, whether the agent, the host or both see them; retries do not
    interval: 30s
    external_labels: &links { grafana: "https://grafana.example" }
    input_series:
      - { series: 'agent_tool_repeated_calls_total{gen_ai_tool_name="agent", belljar_repeat="repeat"}', values: 0+3x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="host", belljar_repeat="repeat"}', values: 0+3x20 }
      - { series: 'agent_tool_repeated_calls_total{gen_ai_tool_name="both", belljar_repeat="repeat"}', values: 0+3x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="both", belljar_repeat="repeat"}', values: 0+3x20 }
      - { series: 'agent_tool_repeated_calls_total{gen_ai_tool_name="few", belljar_repeat="repeat"}', values: 0+2x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="few", belljar_repeat="repeat"}', values: 0+2x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="flaky", belljar_repeat="retry"}', values: 0+9x20 }
    alert_rule_test:
      - { alertname: RunawayAgentLoop, eval_time: 1m, exp_alerts: [] }
      - alertname: RunawayAgentLoop
        eval_time: 3m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: agent, owner: agent-team, severity: page }
            exp_annotations:
              summary: An agent repeats the same call to agent
              runbook: docs/alerts.md#runawayagentloop
              evidence: https://grafana.example/d/agent?viewPanel=20
          - exp_labels: { gen_ai_tool_name: host, owner: agent-team, severity: page }
            exp_annotations:
              summary: An agent repeats the same call to host
              runbook: docs/alerts.md#runawayagentloop
              evidence: https://grafana.example/d/agent?viewPanel=20
          - exp_labels: { gen_ai_tool_name: both, owner: agent-team, severity: page }
            exp_annotations:
              summary: An agent repeats the same call to both
              runbook: docs/alerts.md#runawayagentloop
              evidence: https://grafana.example/d/agent?viewPanel=20

  - name: input and output tokens add up, per agent
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_tokens_total{gen_ai_agent_name="greedy", gen_ai_token_type="input"}', values: 0+39000x20 }
      - { series: 'agent_tokens_total{gen_ai_agent_name="greedy", gen_ai_token_type="output"}', values: 0+2000x20 }
      - { series: 'agent_tokens_total{gen_ai_agent_name="busy", gen_ai_token_type="input"}', values: 0+39000x20 }
    alert_rule_test:
      - { alertname: TokenBurnRate, eval_time: 2m, exp_alerts: [] }
      - alertname: TokenBurnRate
        eval_time: 4m
        exp_alerts:
          - exp_labels: { gen_ai_agent_name: greedy, owner: agent-team, severity: page }
            exp_annotations:
              summary: greedy uses over 80,000 tokens a minute
              runbook: docs/alerts.md#tokenburnrate
              evidence: https://grafana.example/d/agent?viewPanel=8

  - name: a cycle that goes on fires; one chance round does not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_tool_repeated_calls_total{gen_ai_tool_name="ping", belljar_repeat="cycle"}', values: 0x10 4x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="pong", belljar_repeat="cycle"}', values: 0x10 4x20 }
      - { series: 'belljar_tool_repeats_total{gen_ai_tool_name="once", belljar_repeat="cycle"}', values: 0x10 1x20 }
    alert_rule_test:
      - { alertname: AgentToolCycle, eval_time: 6m, exp_alerts: [] }
      - alertname: AgentToolCycle
        eval_time: 8m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: ping, owner: agent-team, severity: ticket }
            exp_annotations:
              summary: An agent goes round a cycle of calls that includes ping
              runbook: docs/alerts.md#agenttoolcycle
              evidence: https://grafana.example/d/agent?viewPanel=20
          - exp_labels: { gen_ai_tool_name: pong, owner: agent-team, severity: ticket }
            exp_annotations:
              summary: An agent goes round a cycle of calls that includes pong
              runbook: docs/alerts.md#agenttoolcycle
              evidence: https://grafana.example/d/agent?viewPanel=20

  - name: model errors are a ratio
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_model_calls_total{gen_ai_request_model="sick", status="ok"}', values: 0+8x20 }
      - { series: 'agent_model_calls_total{gen_ai_request_model="sick", status="error"}', values: 0+2x20 }
      - { series: 'agent_model_calls_total{gen_ai_request_model="well", status="ok"}', values: 0+80x20 }
      - { series: 'agent_model_calls_total{gen_ai_request_model="well", status="error"}', values: 0+2x20 }
    alert_rule_test:
      - { alertname: ModelErrorRate, eval_time: 4m, exp_alerts: [] }
      - alertname: ModelErrorRate
        eval_time: 7m
        exp_alerts:
          - exp_labels: { gen_ai_request_model: sick, owner: agent-team, severity: page }
            exp_annotations:
              summary: Over 10% of requests to sick fail
              runbook: docs/alerts.md#modelerrorrate
              evidence: https://grafana.example/d/agent?viewPanel=21

  - name: only the prompt version that takes more steps fires
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v1", le="4"}', values: 0+2x30 }
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v1", le="7"}', values: 0+2x30 }
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v1", le="+Inf"}', values: 0+2x30 }
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v2", le="4"}', values: 0x30 }
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v2", le="7"}', values: 0+2x30 }
      - { series: 'agent_run_steps_bucket{gen_ai_agent_name="a", agent_prompt_version="v2", le="+Inf"}', values: 0+2x30 }
    alert_rule_test:
      - { alertname: AgentStepsHigh, eval_time: 9m, exp_alerts: [] }
      - alertname: AgentStepsHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: { gen_ai_agent_name: a, agent_prompt_version: v2, owner: agent-team, severity: ticket }
            exp_annotations:
              summary: Runs with prompt v2 take over 6 steps at p95
              runbook: docs/alerts.md#agentstepshigh
              evidence: https://grafana.example/d/agent?viewPanel=12

  - name: one stopped run fires, then clears; completed and failed runs do not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_runs_total{gen_ai_agent_name="a", agent_termination_reason="loop_detected"}', values: 0x4 1x30 }
      - { series: 'agent_runs_total{gen_ai_agent_name="a", agent_termination_reason="completed"}', values: 0+2x35 }
      - { series: 'agent_runs_total{gen_ai_agent_name="a", agent_termination_reason="error"}', values: 0+1x35 }
    alert_rule_test:
      - alertname: GuardrailStops
        eval_time: 5m
        exp_alerts:
          - exp_labels: { gen_ai_agent_name: a, agent_termination_reason: loop_detected, owner: agent-team, severity: ticket }
            exp_annotations:
              summary: A guardrail stopped a run with loop_detected
              runbook: docs/alerts.md#guardrailstops
              evidence: https://grafana.example/d/agent?viewPanel=20
      - { alertname: GuardrailStops, eval_time: 9m, exp_alerts: [] }

  - name: a tool is new only after ten minutes of history, and a restart forgets nothing
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="a", gen_ai_tool_name="usual"}', values: 1+1x50 }
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="a", gen_ai_tool_name="early"}', values: 0x15 1x35 }
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="a", gen_ai_tool_name="restarted"}', values: 1x9 0x29 1x10 }
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="a", gen_ai_tool_name="unused"}', values: 0x50 }
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="a", gen_ai_tool_name="new"}', values: 0x39 1x10 }
      - { series: 'agent_tool_calls_total{gen_ai_agent_name="young", gen_ai_tool_name="new"}', values: 0x39 1x10 }
    alert_rule_test:
      - { alertname: AgentUsedNewTool, eval_time: 9m, exp_alerts: [] }
      - { alertname: AgentUsedNewTool, eval_time: 13m, exp_alerts: [] }
      - alertname: AgentUsedNewTool
        eval_time: 21m
        exp_alerts:
          - exp_labels: { gen_ai_agent_name: a, gen_ai_tool_name: new, owner: security, severity: ticket }
            exp_annotations:
              summary: a called new for the first time
              runbook: docs/alerts.md#agentusednewtool
              evidence: https://grafana.example/d/agent?viewPanel=9
      - { alertname: AgentUsedNewTool, eval_time: 23m, exp_alerts: [] }

  - name: a tool fires when over half of its calls fail, at the host or on the way there
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="down", belljar_outcome="ok"}', values: 0+3x20 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="down", belljar_outcome="timeout"}', values: 0+2x20 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="down", belljar_outcome="tool_error"}', values: 0+2x20 }
      - { series: 'agent_tool_calls_total{gen_ai_tool_name="unreachable", status="error"}', values: 0+2x20 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="half", belljar_outcome="ok"}', values: 0+2x20 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="half", belljar_outcome="trap"}', values: 0+2x20 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="idle", belljar_outcome="trap"}', values: 0x20 }
      - { series: 'agent_tool_calls_total{gen_ai_tool_name="forbidden", status="refused"}', values: 0+2x20 }
    alert_rule_test:
      - { alertname: MCPToolErrorRate, eval_time: 2m, exp_alerts: [] }
      - alertname: MCPToolErrorRate
        eval_time: 4m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: down, owner: tool-team, severity: page }
            exp_annotations:
              summary: Over half of the calls to down fail
              runbook: docs/alerts.md#mcptoolerrorrate
              evidence: https://grafana.example/d/tools?var-tool=down
          - exp_labels: { gen_ai_tool_name: unreachable, owner: tool-team, severity: page }
            exp_annotations:
              summary: Over half of the calls to unreachable fail
              runbook: docs/alerts.md#mcptoolerrorrate
              evidence: https://grafana.example/d/tools?var-tool=unreachable

  - name: a slow tool fires; a quick one and a long request that is no tool call do not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="slow", le="1"}', values: 0+8x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="slow", le="5"}', values: 0+10x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="slow", le="+Inf"}', values: 0+10x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="quick", le="1"}', values: 0+99x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="quick", le="5"}', values: 0+100x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{gen_ai_tool_name="quick", le="+Inf"}', values: 0+100x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{mcp_method_name="subscriptions/listen", le="5"}', values: 0x30 }
      - { series: 'mcp_server_operation_duration_seconds_bucket{mcp_method_name="subscriptions/listen", le="+Inf"}', values: 0+1x30 }
    alert_rule_test:
      - { alertname: MCPToolSlow, eval_time: 9m, exp_alerts: [] }
      - alertname: MCPToolSlow
        eval_time: 12m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: slow, owner: tool-team, severity: ticket }
            exp_annotations:
              summary: slow takes over 2 s at p95
              runbook: docs/alerts.md#mcptoolslow
              evidence: https://grafana.example/d/tools?var-tool=slow

  - name: the first denial fires, then clears
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_tool_denials_total{gen_ai_tool_name="nosy", belljar_capability="http"}', values: 0x4 1x30 }
      - { series: 'belljar_tool_denials_total{gen_ai_tool_name="nosy", belljar_capability="socket"}', values: 0x35 }
    alert_rule_test:
      - alertname: SandboxDenials
        eval_time: 4m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: nosy, belljar_capability: http, owner: security, severity: ticket }
            exp_annotations:
              summary: The sandbox refused http to nosy
              runbook: docs/alerts.md#sandboxdenials
              evidence: https://grafana.example/d/tools?var-tool=nosy
      - { alertname: SandboxDenials, eval_time: 9m, exp_alerts: [] }

  - name: a component that stays broken fires; one soon mended does not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_component_failing{instance="broken"}', values: 1x20 }
      - { series: 'belljar_component_failing{instance="mended"}', values: 1x4 0x15 }
    alert_rule_test:
      - { alertname: ComponentLoadFailure, eval_time: 2m, exp_alerts: [] }
      - alertname: ComponentLoadFailure
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: broken, owner: platform, severity: ticket }
            exp_annotations:
              summary: A component does not load on broken
              runbook: docs/alerts.md#componentloadfailure
              evidence: https://grafana.example/d/tools?viewPanel=8

  - name: steady drops fire; one burst does not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_telemetry_dropped_total{job="belljar", belljar_reason="export_failed"}', values: 0+50x30 }
      - { series: 'belljar_telemetry_dropped_total{job="belljar", belljar_reason="queue_full"}', values: 0 900x30 }
    alert_rule_test:
      - { alertname: TelemetryDropped, eval_time: 4m, exp_alerts: [] }
      - alertname: TelemetryDropped
        eval_time: 12m
        exp_alerts:
          - exp_labels: { job: belljar, belljar_reason: export_failed, owner: platform, severity: ticket }
            exp_annotations:
              summary: "belljar drops telemetry: export_failed"
              runbook: docs/alerts.md#telemetrydropped
              evidence: https://grafana.example/d/tools?viewPanel=10

  - name: a decline fires, but not as a failing tool
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_tool_approvals_total{gen_ai_tool_name="restart", belljar_decision="declined"}', values: 0+1x30 }
      - { series: 'belljar_tool_approvals_total{gen_ai_tool_name="scale", belljar_decision="approved"}', values: 0+1x30 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="restart", belljar_outcome="declined"}', values: 0+1x30 }
      - { series: 'agent_tool_calls_total{gen_ai_tool_name="restart", status="error"}', values: 0+1x30 }
    alert_rule_test:
      - { alertname: WriteDeclined, eval_time: 1m, exp_alerts: [] }
      - alertname: WriteDeclined
        eval_time: 6m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: restart, owner: security, severity: ticket }
            exp_annotations:
              summary: Somebody declined a write by restart
              runbook: docs/alerts.md#writedeclined
              evidence: https://grafana.example/d/tools?viewPanel=13
      - { alertname: MCPToolErrorRate, eval_time: 6m, exp_alerts: [] }

  - name: the first expired approval fires, then clears
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_tool_approvals_total{gen_ai_tool_name="restart", belljar_decision="expired"}', values: 0x4 1x30 }
      - { series: 'belljar_tool_approvals_total{gen_ai_tool_name="scale", belljar_decision="declined"}', values: 0x4 1x30 }
    alert_rule_test:
      - { alertname: ApprovalExpired, eval_time: 9m, exp_alerts: [] }
      - alertname: ApprovalExpired
        eval_time: 4m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: restart, owner: platform, severity: ticket }
            exp_annotations:
              summary: Nobody decided on a write by restart
              runbook: docs/alerts.md#approvalexpired
              evidence: https://grafana.example/d/tools?viewPanel=13

  - name: lasting overload fires; one burst does not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="busy", belljar_outcome="overloaded"}', values: 0+5x30 }
      - { series: 'belljar_tool_calls_total{gen_ai_tool_name="bursty", belljar_outcome="overloaded"}', values: 0 90x30 }
    alert_rule_test:
      - { alertname: HostOverloaded, eval_time: 3m, exp_alerts: [] }
      - alertname: HostOverloaded
        eval_time: 7m
        exp_alerts:
          - exp_labels: { gen_ai_tool_name: busy, owner: platform, severity: page }
            exp_annotations:
              summary: Calls to busy are turned away for lack of room
              runbook: docs/alerts.md#hostoverloaded
              evidence: https://grafana.example/d/tools?viewPanel=14

  - name: sessions that stay high fire
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_http_sessions{instance="full"}', values: 3900x30 }
      - { series: 'belljar_http_sessions{instance="calm"}', values: 40x30 }
    alert_rule_test:
      - { alertname: SessionsHigh, eval_time: 9m, exp_alerts: [] }
      - alertname: SessionsHigh
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: full, owner: platform, severity: ticket }
            exp_annotations:
              summary: Over 3,200 sessions are open on full
              runbook: docs/alerts.md#sessionshigh
              evidence: https://grafana.example/d/tools?viewPanel=15

  - name: settings that stay broken fire; ones soon mended do not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_settings_failing{instance="broken"}', values: 1x20 }
      - { series: 'belljar_settings_failing{instance="mended"}', values: 1x2 0x18 }
    alert_rule_test:
      - { alertname: SettingsFailing, eval_time: 1m, exp_alerts: [] }
      - alertname: SettingsFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: broken, owner: platform, severity: page }
            exp_annotations:
              summary: The settings do not load on broken
              runbook: docs/alerts.md#settingsfailing
              evidence: https://grafana.example/d/tools?viewPanel=17

  - name: steady failures to authenticate fire; a few logins do not
    interval: 30s
    external_labels: *links
    input_series:
      - { series: 'belljar_auth_failures_total{instance="probed"}', values: 0+10x40 }
      - { series: 'belljar_auth_failures_total{instance="usual"}', values: 0+1x40 }
    alert_rule_test:
      - { alertname: AuthFailures, eval_time: 9m, exp_alerts: [] }
      - alertname: AuthFailures
        eval_time: 13m
        exp_alerts:
          - exp_labels: { instance: probed, owner: security, severity: ticket }
            exp_annotations:
              summary: Requests keep failing to authenticate on probed
              runbook: docs/alerts.md#authfailures
              evidence: https://grafana.example/d/tools?viewPanel=16
