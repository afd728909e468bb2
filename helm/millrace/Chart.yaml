apiVersion: v2
name: millrace
description: An event-driven orchestrator for short-lived tasks and batch jobs
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
