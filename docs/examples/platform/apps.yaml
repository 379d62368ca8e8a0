apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logs
  namespace: shop
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      tolerations: [{operator: Exists}]
      containers:
        - name: logs
          image: example.com/logs:1
          resources:
            requests: {cpu: 200m, memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  replicas: 9
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      nodeSelector: {tier: general}
      containers:
        - name: api
          image: example.com/api:1
          resources:
            requests: {cpu: 1, memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api, namespace: shop}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels: {app: batch}
    spec:
      nodeSelector: {tier: spot}
      tolerations: [{key: tier, value: spot}]
      containers:
        - name: batch
          image: example.com/batch:1
          resources:
            requests: {cpu: 3, memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
  namespace: shop
  annotations:
    k8s-sched.io/accept: pending  # there is one GPU node
spec:
  replicas: 1
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
    spec:
      tolerations: [{key: gpu, operator: Exists}]
      containers:
        - name: model
          image: example.com/model:1
          resources:
            requests: {cpu: 2, memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
