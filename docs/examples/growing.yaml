apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: general}
spec: {count: 3, max: 4, cpu: 3920m, memory: 14Gi, zones: [a, b, c], labels: {tier: general}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: spot}
spec:
  limits: {cpu: 32}
  template:
    metadata:
      labels: {tier: spot}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      taints:
        - {key: tier, value: spot, effect: NoSchedule}
---
apiVersion: k8s-sched.io/v1
kind: Pool
metadata: {name: gpu}
spec: {count: 0, max: 2, zones: [a], resources: {nvidia.com/gpu: 4}, taints: ["gpu=true:NoSchedule"]}
