apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "shuttle.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "shuttle.selector" . | nindent 6 }}
