# docs/deploy.md explains the chart. It creates no Secret: each one below is the name of a Secret
# that is already in the release's Kubernetes namespace.

image:
  # Required. No image is published, so build docker/Dockerfile and push it to your registry.
  repository: ""
  # Required. It may end in a digest: 1.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One pod decides each namespace, and the others stand by for it. Change this here and not with
# `kubectl scale`, since it also sets the number of standbys.
replicas: 2

# Fencelog's namespaces, which are the prefixes of its topics. Each is served under /ns/NAME/, and
# the first also without that. Add new ones at the end.
namespaces: [fencelog]

kafka:
  # HOST:PORT, comma-separated. Required, unless the Secret's properties have bootstrap.servers.
  bootstrapServers: ""
  # A Secret with the key kafka.properties. All its keys become files in /etc/fencelog/kafka.
  secret: ""
  # The URL of your schema registry, in place of the built-in one.
  schemaRegistry: ""

# Set exactly one of the first two.
auth:
  # A Secret with the key keys.json, which `fencelog key create` makes.
  keysSecret: ""
  # Lets anyone who can reach a pod do anything.
  allowAnonymous: false
  # Without keys: the DNS names by which callers may come, besides those of the Service.
  allowHosts: []

tls:
  # A Secret with the keys tls.crt and tls.key. With it, the pods serve only HTTPS.
  secret: ""

# Runs `fencelog init` before the install, and before an upgrade for the namespaces that it adds.
# Argo CD and `helm template` cannot tell which are new, so with those turn it off after the install.
init:
  enabled: true
  # In place of kafka.secret, if another Kafka user creates the topics.
  kafkaSecret: ""
  # By default 3, or the number of brokers if there are fewer.
  replicationFactor: null
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}

backup:
  # A PersistentVolumeClaim that every pod can write (ReadWriteMany). Naming it turns the backup on.
  claim: ""
  # Deletes from the log what the backup holds and is older than this, such as 7d.
  trimAfter: ""
  # Trims the writes and events topics too.
  trimOutputs: false

# Each pod's copy of the state. Without a volume, a new pod loads all of it from Kafka.
persistence:
  enabled: true
  size: 10Gi
  # By default, the cluster's default class.
  storageClass: ""

service:
  type: ClusterIP
  port: 7411
  annotations: {}

# These two need the Prometheus Operator. Give them the labels by which your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  # The alert rules need 30s or less.
  interval: 15s
  # With auth.keysSecret: a Secret whose key `key` is an API key that may read every namespace.
  keySecret: ""
  # With tls.secret: the Operator's tlsConfig. Its serverName is by default SERVICE.NAMESPACE.svc.
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}

# The Grafana dashboard as a ConfigMap, with the label that Grafana's sidecar looks for.
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# The heap gets half of the memory limit, and RocksDB needs the rest. There is no CPU limit, because
# throttling would delay renewals, and can look like a dead coordinator to the standby.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 2Gi}

# With `required`, no two pods share a node. A cluster of one node needs `preferred`.
antiAffinity: required
# RollingUpdate, or OnDelete to restart the pods yourself.
updateStrategy: RollingUpdate
podDisruptionBudget:
  enabled: true

# More arguments of `fencelog serve`, such as --log-format=json.
extraArgs: []

# The rest applies to the init job as well, so what it names must exist before the install.

# The source of a volume with jars for the class path: {persistentVolumeClaim: {claimName: plugins}}.
extraJars: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# For a cloud's workload identity. Fencelog does not use the Kubernetes API.
serviceAccountName: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# A podAntiAffinity here replaces the chart's.
affinity: {}

# On OpenShift, which chooses the ids itself, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# In place of the name that is made from the release's.
fullnameOverride: ""
