apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: general}
spec: {count: 4, cpu: 4, memory: 16Gi, min: 1, max: 6}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
      - {name: search, image: example.test/search:1, resources: {requests: {cpu: 3}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - {name: cache, image: example.test/cache:1, resources: {requests: {cpu: 500m}}}
      volumes:
      - {name: scratch, emptyDir: {}}
