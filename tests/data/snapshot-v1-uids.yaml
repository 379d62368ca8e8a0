apiVersion: k8s-sched.io/v1
kind: Snapshot
version: 1
kubernetes: 1.37.2
taken: '2026-12-30T04:21:24Z'
kinds:
- Namespace
- Node
- PriorityClass
- RuntimeClass
- StorageClass
- CSINode
- PersistentVolume
- PersistentVolumeClaim
- Service
- PodDisruptionBudget
- LimitRange
- Deployment
- StatefulSet
- DaemonSet
- Job
- ReplicaSet
- ReplicationController
- Pod
- ResourceQuota
- HorizontalPodAutoscaler
- DeviceClass
- ResourceSlice
- ResourceClaimTemplate
- ResourceClaim
- DeviceTaintRule
- CSIDriver
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: default
    uid: 30a8e230-f0e8-4c6a-9fcc-f14a7894d977
    creationTimestamp: '2026-12-30T04:21:22Z'
    labels:
      kubernetes.io/metadata.name: default
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-helpers-9vlmcjks
    uid: 5d6942d3-4219-4e4e-9744-e0b3a8d76361
    creationTimestamp: '2026-12-30T04:21:23Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-helpers-9vlmcjks
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-node-lease
    uid: befd31b6-c475-4dfe-94b7-61b9d01eaccc
    creationTimestamp: '2026-12-30T04:21:22Z'
    labels:
      kubernetes.io/metadata.name: kube-node-lease
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-public
    uid: cb1fe18a-36e6-4b59-b961-6e2e1abd1f7e
    creationTimestamp: '2026-12-30T04:21:22Z'
    labels:
      kubernetes.io/metadata.name: kube-public
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    uid: 68130973-1086-4483-8ae0-b63955538255
    creationTimestamp: '2026-12-30T04:21:22Z'
    labels:
      kubernetes.io/metadata.name: kube-system
- apiVersion: v1
  kind: Node
  metadata:
    name: a
    uid: 28d14d74-da47-4155-9ebc-800fdcc6edc6
    creationTimestamp: '2026-12-30T04:21:24Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      disk: ssd
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: a
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: a
  spec: {}
  status:
    capacity:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    allocatable:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    conditions:
    - type: MemoryPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletReady
    declaredFeatures:
    - DRANodeAllocatableResources
    - DRAOptionalNodeOperations
    - GuaranteedQoSPodCPUResize
    - InPlacePodLevelResourcesVerticalScaling
    - InPlacePodVerticalScalingInitContainers
    - InPlacePodVerticalScalingMemoryBackedVolumes
    - RestartAllContainersOnContainerExits
    - UserNamespacesHostNetworkSupport
    - VolumeBindMountOptions
- apiVersion: v1
  kind: Node
  metadata:
    name: b
    uid: 8d45ff13-59a6-448c-bd70-8d82be0708ec
    creationTimestamp: '2026-12-30T04:21:24Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      disk: hdd
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: b
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: b
  spec: {}
  status:
    capacity:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    allocatable:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    conditions:
    - type: MemoryPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletReady
    declaredFeatures:
    - DRANodeAllocatableResources
    - DRAOptionalNodeOperations
    - GuaranteedQoSPodCPUResize
    - InPlacePodLevelResourcesVerticalScaling
    - InPlacePodVerticalScalingInitContainers
    - InPlacePodVerticalScalingMemoryBackedVolumes
    - RestartAllContainersOnContainerExits
    - UserNamespacesHostNetworkSupport
    - VolumeBindMountOptions
- apiVersion: v1
  kind: Node
  metadata:
    name: c
    uid: d3ee2e19-2e16-452a-907b-882d30fee5cc
    creationTimestamp: '2026-12-30T04:21:24Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      disk: hdd
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: c
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: c
  spec: {}
  status:
    capacity:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    allocatable:
      cpu: '8'
      ephemeral-storage: 100Gi
      memory: 32Gi
      pods: '110'
    conditions:
    - type: MemoryPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
      reason: KubeletReady
    declaredFeatures:
    - DRANodeAllocatableResources
    - DRAOptionalNodeOperations
    - GuaranteedQoSPodCPUResize
    - InPlacePodLevelResourcesVerticalScaling
    - InPlacePodVerticalScalingInitContainers
    - InPlacePodVerticalScalingMemoryBackedVolumes
    - RestartAllContainersOnContainerExits
    - UserNamespacesHostNetworkSupport
    - VolumeBindMountOptions
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-cluster-critical
    uid: 38c525ea-bfeb-45c7-aeeb-e0ac95469a22
    creationTimestamp: '2026-12-30T04:21:23Z'
  value: 2000000000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-node-critical
    uid: 8e00f10b-2e57-4b50-8d20-19cc6bd4ca28
    creationTimestamp: '2026-12-30T04:21:23Z'
  value: 2000001000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    name: a
    uid: 6187b30f-4761-437f-ae84-492f03af65e2
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    drivers:
    - name: a.io
      topologyKeys: null
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    name: b
    uid: 6fc777fa-5bb9-40d7-990f-c2f6b99343aa
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    drivers:
    - name: a.io
      topologyKeys: null
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    name: c
    uid: d72e3363-c5f6-4fe2-bde4-b83124639061
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    drivers:
    - name: a.io
      topologyKeys: null
- apiVersion: v1
  kind: Service
  metadata:
    name: kubernetes
    namespace: default
    uid: 401c444f-8f64-49de-a8bd-0729988b71ff
    creationTimestamp: '2026-12-30T04:21:23Z'
    labels:
      component: apiserver
      provider: kubernetes
  spec: {}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: picky
    namespace: default
    uid: b3c4940b-4245-4b24-b610-c9f4f6559daa
    creationTimestamp: '2026-12-30T04:21:24Z'
    annotations:
      deployment.kubernetes.io/revision: '1'
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: picky
    template:
      metadata:
        labels:
          app: picky
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
          restartPolicy: Never
          restartPolicyRules:
          - action: RestartAllContainers
            exitCodes:
              operator: In
              values:
              - 1
        restartPolicy: Always
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: picky-d66dff8f4
    namespace: default
    uid: b7d1f84c-1c0a-4282-a560-f1e5c13f955b
    creationTimestamp: '2026-12-30T04:21:24Z'
    labels:
      app: picky
      pod-template-hash: d66dff8f4
    annotations:
      deployment.kubernetes.io/desired-replicas: '1'
      deployment.kubernetes.io/max-replicas: '2'
      deployment.kubernetes.io/revision: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: picky
      uid: b3c4940b-4245-4b24-b610-c9f4f6559daa
      controller: true
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: picky
        pod-template-hash: d66dff8f4
    template:
      metadata:
        labels:
          app: picky
          pod-template-hash: d66dff8f4
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
          restartPolicy: Never
          restartPolicyRules:
          - action: RestartAllContainers
            exitCodes:
              operator: In
              values:
              - 1
        restartPolicy: Always
        securityContext: {}
        schedulerName: default-scheduler
- apiVersion: v1
  kind: Pod
  metadata:
    name: picky-d66dff8f4-q4s7l
    namespace: default
    uid: 11178a86-c127-44ea-bc5d-2e8b61e572f3
    creationTimestamp: '2026-12-30T04:21:24Z'
    labels:
      app: picky
      pod-template-hash: d66dff8f4
      topology.kubernetes.io/zone: b
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: picky-d66dff8f4
      uid: b7d1f84c-1c0a-4282-a560-f1e5c13f955b
      controller: true
  spec:
    containers:
    - name: c
      image: pause
      resources: {}
      restartPolicy: Never
      restartPolicyRules:
      - action: RestartAllContainers
        exitCodes:
          operator: In
          values:
          - 1
    restartPolicy: Always
    nodeName: b
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-30T04:21:24Z'
    startTime: '2026-12-30T04:21:24Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-30T04:21:24Z'
      ready: true
      restartCount: 0
      image: pause
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    name: gpu
    uid: 8243447c-b0c0-45bf-bb0a-6fb34104d31c
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    extendedResourceName: a.io/gpu
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: a
    uid: da0ab700-6ce2-4457-a6ba-383871af1757
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    driver: a.io
    pool:
      name: a
      generation: 1
      resourceSliceCount: 1
    nodeName: a
    devices:
    - name: one
- apiVersion: resource.k8s.io/v1
  kind: DeviceTaintRule
  metadata:
    name: bad
    uid: 6b6af593-f97b-4464-b613-f58d2eb59796
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    deviceSelector:
      driver: a.io
    taint:
      key: bad
      effect: NoSchedule
      timeAdded: '2026-12-30T04:21:24Z'
- apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  metadata:
    name: a.io
    uid: 25f3ec81-e7de-437f-ad0a-160fb61cb526
    creationTimestamp: '2026-12-30T04:21:24Z'
  spec:
    storageCapacity: false
    preventPodSchedulingIfMissing: true
count: 21
