apiVersion: apps/v1
kind: Deployment
metadata: {name: console, namespace: demo}
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 25%
  selector:
    matchLabels: {app: console}
  template:
    metadata:
      labels: {app: console}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: console}
      containers:
        - {name: console, image: example.com/console:1}
