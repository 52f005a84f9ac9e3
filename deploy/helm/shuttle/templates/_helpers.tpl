{{/* A StatefulSet's name must leave room for the hash in its pods' labels. */}}
{{- define "shuttle.name" -}}
{{- ternary .Release.Name (printf "%s-shuttle" .Release.Name) (contains "shuttle" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "shuttle.selector" -}}
app.kubernetes.io/name: shuttle
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "shuttle.metadata" -}}
name: {{ include "shuttle.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "shuttle.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}
