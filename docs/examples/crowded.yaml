apiVersion: apps/v1
kind: Deployment
metadata: {name: render}
spec:
  replicas: 5
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      containers:
        - name: render
          image: example.com/render:1
          resources:
            requests: {cpu: 5}
