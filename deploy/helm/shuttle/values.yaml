# The number of workers.
replicas: 3

# No image is published: build deploy/Dockerfile, and push it where your cluster can pull it.
image:
  repository: shuttle
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret whose key "secret" has the cluster secret. The chart does not make it, so that it stays out
# of Helm's values and history.
secretName: shuttle-secret
# A Secret of type kubernetes.io/tls, whose certificate is for the service's name. Empty means no TLS.
tlsSecretName: ""

# Each worker's budget, such as 24GiB. Keep it to three quarters of the memory limit. Empty means
# 4GiB, or less under a small limit.
memory: ""
resources:
  requests:
    cpu: "2"
    memory: 6Gi
  limits:
    memory: 6Gi

# Where workers spill. HDFS takes only what the volume cannot, unless it is alone in the list, as in
# [hdfs://nameservice/shuttle]. It needs Hadoop's settings, from extraEnv and extraVolumes.
spill: [/var/lib/shuttle]

# Each worker's volume for spill files, which outlasts its restarts.
storage:
  size: 100Gi
  # Empty means the cluster's default class.
  className: ""

# How long a stopping worker may take to write its memory to spill files.
drainSeconds: 900

# More for the worker, such as --quota=1TiB.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# A PodMonitor needs the Prometheus operator. The pods have prometheus.io annotations in any case.
podMonitor: false

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
