apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: general}
spec: {count: 6, cpu: 3920m, memory: 14Gi, pods: 58, zones: [a, b, c], labels: {tier: general}}
---
apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: spot}
spec:
  count: 2
  cpu: 8
  memory: 30Gi
  zones: [a, b]
  labels: {tier: spot}
  taints: ["tier=spot:NoSchedule"]
---
apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: gpu}
spec: {count: 1, zones: [a], resources: {nvidia.com/gpu: 4}, taints: ["gpu=true:NoSchedule"]}
