# The record of a dead run, in format version 1. Every later release must undo it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: k8s-sched-run-stored
  namespace: default
  labels: {k8s-sched.io/record: "true"}
data:
  version: "1"
  host: elsewhere
  machine: another machine
  pid: "4242"
  started: "1"
  heartbeat: "1700000000"
  lock: exclusive
  ticket: "1"
  journal: |
    [
      {"namespace": "k8s-sched-stored"},
      {"collection": "/apis/scheduling.k8s.io/v1/priorityclasses", "mark": "stored"},
      {"node": "worker-0", "uid": "NODE-UID", "field": ["metadata", "labels", "rack"], "before": null, "after": "a"},
      {"node": "worker-0", "uid": "NODE-UID", "field": ["spec", "taints", "a", "NoSchedule"],
       "before": null, "after": {"key": "a", "effect": "NoSchedule"}}
    ]
