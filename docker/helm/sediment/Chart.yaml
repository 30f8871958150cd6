apiVersion: v2
name: sediment
description: Receives logs, buffers them on disk and delivers them to S3 as Parquet
type: application
version: 0.1.0
appVersion: "0.1.0"
# The preStop hook uses the sleep action.
kubeVersion: ">=1.30.0-0"
