# What a snapshot holds, cut down by hand: a busy node, and a small pod alone on another.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: busy}}
  - {apiVersion: v1, kind: Node, metadata: {name: quiet}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: database}
    spec:
      nodeName: busy
      containers:
        - {name: main, image: example.com/database:1, resources: {requests: {cpu: 4, memory: 16Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: cache-1, labels: {app: cache}}
    spec:
      nodeName: quiet
      containers:
        - {name: main, image: example.com/cache:1}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: cache}
    spec:
      selector:
        matchLabels: {app: cache}
      template:
        metadata:
          labels: {app: cache}
        spec:
          containers:
            - {name: main, image: example.com/cache:1}
