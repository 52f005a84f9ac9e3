apiVersion: v1
kind: Service
metadata:
  {{- include "shuttle.metadata" . | nindent 2 }}
spec:
  # Clients look the name up, and pick workers themselves.
  clusterIP: None
  # A worker that is draining or full still has data to read, and tells writers itself to pass it by.
  publishNotReadyAddresses: true
  selector:
    {{- include "shuttle.selector" . | nindent 4 }}
  ports:
    - name: shuffle
      port: 7460
    - name: http
      port: 7461
