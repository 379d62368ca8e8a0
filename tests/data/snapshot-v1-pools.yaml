apiVersion: k8s-sched.io/v1
kind: Snapshot
version: 1
kubernetes: 1.34.3
taken: '2026-03-02T10:00:00Z'
kinds:
- Node
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: ip-10-0-1-7
    uid: 5b0f3a52-6f0e-4a57-9c55-0d6c1c1f7a01
    creationTimestamp: '2026-03-01T08:00:00Z'
    labels:
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-1-7
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: eu-west-1a
  spec:
    taints:
    - key: DeletionCandidateOfClusterAutoscaler
      value: '1772445000'
      effect: PreferNoSchedule
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '58'
    allocatable:
      cpu: 3920m
      memory: 14Gi
      pods: '58'
    conditions:
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-03-01T08:00:30Z'
      reason: KubeletReady
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata:
    name: spot
    uid: 5b0f3a52-6f0e-4a57-9c55-0d6c1c1f7a02
    creationTimestamp: '2026-03-01T08:05:00Z'
  spec:
    limits:
      cpu: 16
    template:
      spec:
        requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values:
          - spot
- apiVersion: k8s-sched.io/v1
  kind: NodeGroup
  metadata:
    name: eks-general-0a1b
  spec:
    min: 1
    max: 2
count: 3
