apiVersion: v2
name: metagate
description: Metagate's serving replicas, trainers and Temporal workers, on a shared bucket.
version: 0.1.0
kubeVersion: ">=1.27.0-0"
