apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "shuttle.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "shuttle.name" . }}
  replicas: {{ .Values.replicas }}
  # Workers do not know of each other, so they start together. Upgrades still go one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "shuttle.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "shuttle.selector" . | nindent 8 }}
      annotations:
        {{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "7461" }}
        {{- mergeOverwrite $scraping .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      # SIGTERM drains a worker: it refuses pushes, spills everything, and exits.
      terminationGracePeriodSeconds: {{ .Values.drainSeconds | int }}
      automountServiceAccountToken: false
      # Links to services would add SHUTTLE_ variables, and a worker reads those as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7460
        runAsGroup: 7460
        fsGroup: 7460
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:7460
            - --http=:7461
            {{- range .Values.spill }}
            - {{ printf "--spill=%s" . | quote }}
            {{- end }}
            {{- with .Values.memory }}
            - {{ printf "--memory=%s" . | quote }}
            {{- end }}
            {{- if .Values.tlsSecretName }}
            - --tls-cert=/etc/shuttle/tls/tls.crt
            - --tls-key=/etc/shuttle/tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # As a variable, it serves "kubectl exec POD -- shuttle status" too.
            - name: SHUTTLE_SECRET_FILE
              value: /etc/shuttle/secret/secret
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: shuffle
              containerPort: 7460
            - name: http
              containerPort: 7461
          # A start first looks through the spill files.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: spill
              mountPath: /var/lib/shuttle
            - name: secret
              mountPath: /etc/shuttle/secret
              readOnly: true
            {{- if .Values.tlsSecretName }}
            - name: tls
              mountPath: /etc/shuttle/tls
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: secret
          secret:
            secretName: {{ .Values.secretName | quote }}
            defaultMode: 288 # 0440
        {{- with .Values.tlsSecretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "shuttle.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: spill
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size | quote }}
