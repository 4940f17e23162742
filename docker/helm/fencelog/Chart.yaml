apiVersion: v2
name: fencelog
description: Leases with fencing tokens, on your Kafka cluster
type: application
version: 0.2.0
# The disruption budget's unhealthyPodEvictionPolicy needs 1.27.
kubeVersion: ">=1.27.0-0"
