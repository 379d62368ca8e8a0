apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: spot}
spec:
  selector: {app: webhook}
  ports: [{port: 443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: spot}
webhooks:
  - name: spot.example.com
    clientConfig:
      service: {namespace: spot, name: webhook, path: /mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
