{{- if .Values.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "shuttle.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "shuttle.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
{{- end }}
