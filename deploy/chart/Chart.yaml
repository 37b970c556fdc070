apiVersion: v2
name: hardened
description: A container runtime for code that you do not trust, on every containerd node
version: 0.1.0
kubeVersion: ">=1.30.0-0"
