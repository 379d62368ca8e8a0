# The record of a dead run, in format version 2. Every later release must undo it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: k8s-sched-run-stored
  namespace: default
  labels: {k8s-sched.io/record: "true"}
data:
  version: "2"
  host: elsewhere
  machine: another machine
  pid: "4242"
  started: "1"
  heartbeat: "1700000000"
  journal: |
    [
      {"created": "/api/v1/namespaces/default/configmaps/created", "uid": "CREATED-UID"},
      {"object": "/api/v1/namespaces/default/configmaps/changed", "uid": "CHANGED-UID",
       "field": ["data", "a"], "before": "old", "after": "new"},
      {"deleted": "/api/v1/namespaces/default/configmaps/deleted", "uid": "gone",
       "body": {"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "old"},
                "metadata": {"name": "deleted", "namespace": "default"}}}
    ]
