apiVersion: v2
name: kubectl-autoscale
description: One small controller that right-sizes pods, scales replicas down to zero, and adds and removes nodes
type: application
kubeVersion: ">=1.30.0-0"
