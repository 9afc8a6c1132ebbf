# Prometheus alert rules for the metrics of gpupod-monitor(8). Add this file to rule_files.
groups:
  - name: gpupod
    rules:
      - alert: GpupodCheckFails
        expr: gpupod_fault{status="fail"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: {{ $labels.check }} fails for {{ $labels.subject }}"
          description: "Run `gpupod check` on the node for the cause and the fix."

      - alert: GpupodDrainLimitReached
        expr: gpupod_drain_limit_reached == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} has a fault and still takes jobs"
          description: "Its pod has reached drain_limit. Look for a common cause in `sinfo -R`."

      - alert: GpupodNodeHeld
        expr: gpupod_drain_held == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} was drained twice in a day, and stays drained"
          description: "Mend the part that `sinfo -R` names, and resume the node with scontrol."

      - alert: GpupodGpusUnknown
        expr: gpupod_check_status{check="gpu-health"} == 3
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: the GPUs cannot be checked"
          description: "That never drains a node. See whether nvidia-smi hangs."

      - alert: GpupodMonitorFails
        expr: gpupod_last_run_success == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: gpupod-monitor cannot do its work"
          description: "The cause is in slurmd's log."

      # Raise this to three times HealthCheckInterval, if that is over ten minutes.
      - alert: GpupodMonitorSilent
        expr: time() - gpupod_last_run_timestamp_seconds > 1800
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: gpupod-monitor has written no metrics for 30 minutes"
          description: "Run it by hand on the node, and see what it says."
