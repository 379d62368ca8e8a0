apiVersion: k8s-sched.io/v1
kind: Snapshot
version: 1
kubernetes: 1.34.3
taken: '2026-12-26T09:45:50Z'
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
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: default
    creationTimestamp: '2026-12-26T09:45:31Z'
    labels:
      kubernetes.io/metadata.name: default
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-helpers-8fnlmndw
    creationTimestamp: '2026-12-26T09:45:31Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-helpers-8fnlmndw
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-helpers-qqqlnhtl
    creationTimestamp: '2026-12-26T09:45:43Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-helpers-qqqlnhtl
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-26T09:45:43Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-mnxwkj97
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-node-lease
    creationTimestamp: '2026-12-26T09:45:31Z'
    labels:
      kubernetes.io/metadata.name: kube-node-lease
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-public
    creationTimestamp: '2026-12-26T09:45:31Z'
    labels:
      kubernetes.io/metadata.name: kube-public
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    creationTimestamp: '2026-12-26T09:45:31Z'
    labels:
      kubernetes.io/metadata.name: kube-system
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-0
    creationTimestamp: '2026-12-26T09:45:49Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: worker-0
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
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletReady
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-1
    creationTimestamp: '2026-12-26T09:45:49Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: worker-1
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
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletReady
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-2
    creationTimestamp: '2026-12-26T09:45:49Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: worker-2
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
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:49Z'
      reason: KubeletReady
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-cluster-critical
    creationTimestamp: '2026-12-26T09:45:31Z'
  value: 2000000000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-node-critical
    creationTimestamp: '2026-12-26T09:45:31Z'
  value: 2000001000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: v1
  kind: Service
  metadata:
    name: kubernetes
    namespace: default
    creationTimestamp: '2026-12-26T09:45:33Z'
    labels:
      component: apiserver
      provider: kubernetes
  spec: {}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: holder
    namespace: default
    creationTimestamp: '2026-12-26T09:45:49Z'
    annotations:
      deployment.kubernetes.io/revision: '1'
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: holder
    template:
      metadata:
        labels:
          app: holder
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
        restartPolicy: Always
        securityContext: {}
        schedulerName: default-scheduler
        resourceClaims:
        - name: card
          resourceClaimTemplateName: card
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    annotations:
      deployment.kubernetes.io/revision: '1'
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: web
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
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
    name: holder-596c44c55b
    namespace: default
    creationTimestamp: '2026-12-26T09:45:49Z'
    labels:
      app: holder
      pod-template-hash: 596c44c55b
    annotations:
      deployment.kubernetes.io/desired-replicas: '2'
      deployment.kubernetes.io/max-replicas: '3'
      deployment.kubernetes.io/revision: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: holder
      controller: true
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: holder
        pod-template-hash: 596c44c55b
    template:
      metadata:
        labels:
          app: holder
          pod-template-hash: 596c44c55b
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
        restartPolicy: Always
        securityContext: {}
        schedulerName: default-scheduler
        resourceClaims:
        - name: card
          resourceClaimTemplateName: card
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-c69fd5cb5
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    labels:
      app: web
      pod-template-hash: c69fd5cb5
    annotations:
      deployment.kubernetes.io/desired-replicas: '1'
      deployment.kubernetes.io/max-replicas: '2'
      deployment.kubernetes.io/revision: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      controller: true
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: web
        pod-template-hash: c69fd5cb5
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: c69fd5cb5
      spec:
        containers:
        - name: c
          image: pause
          resources: {}
        restartPolicy: Always
        securityContext: {}
        schedulerName: default-scheduler
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-596c44c55b-bl4f7
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    labels:
      app: holder
      pod-template-hash: 596c44c55b
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: holder-596c44c55b
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources: {}
    restartPolicy: Always
    nodeName: worker-1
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
    resourceClaims:
    - name: card
      resourceClaimTemplateName: card
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    startTime: '2026-12-26T09:45:50Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-26T09:45:50Z'
      ready: true
      restartCount: 0
      image: pause
    resourceClaimStatuses:
    - name: card
      resourceClaimName: holder-596c44c55b-bl4f7-card-mk7qb
- apiVersion: v1
  kind: Pod
  metadata:
    name: holder-596c44c55b-ffs5k
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    labels:
      app: holder
      pod-template-hash: 596c44c55b
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: holder-596c44c55b
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources: {}
    restartPolicy: Always
    nodeName: worker-0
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
    resourceClaims:
    - name: card
      resourceClaimTemplateName: card
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    startTime: '2026-12-26T09:45:50Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-26T09:45:50Z'
      ready: true
      restartCount: 0
      image: pause
    resourceClaimStatuses:
    - name: card
      resourceClaimName: holder-596c44c55b-ffs5k-card-bkwkw
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-c69fd5cb5-bzbf6
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    labels:
      app: web
      pod-template-hash: c69fd5cb5
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-c69fd5cb5
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources: {}
    restartPolicy: Always
    nodeName: worker-2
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
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-26T09:45:50Z'
    startTime: '2026-12-26T09:45:50Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-26T09:45:50Z'
      ready: true
      restartCount: 0
      image: pause
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: limit
    namespace: default
    creationTimestamp: '2026-12-26T09:45:49Z'
  spec:
    hard:
      pods: '6'
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata:
    name: web
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
  spec:
    scaleTargetRef:
      kind: Deployment
      name: web
      apiVersion: apps/v1
    minReplicas: 1
    maxReplicas: 5
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    name: fpga
    creationTimestamp: '2026-12-26T09:45:49Z'
  spec: {}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: worker-0
    creationTimestamp: '2026-12-26T09:45:49Z'
  spec:
    driver: fpga.example.org
    pool:
      name: worker-0
      generation: 1
      resourceSliceCount: 1
    nodeName: worker-0
    devices:
    - name: card
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: worker-1
    creationTimestamp: '2026-12-26T09:45:49Z'
  spec:
    driver: fpga.example.org
    pool:
      name: worker-1
      generation: 1
      resourceSliceCount: 1
    nodeName: worker-1
    devices:
    - name: card
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata:
    name: card
    namespace: default
    creationTimestamp: '2026-12-26T09:45:49Z'
  spec:
    spec:
      devices:
        requests:
        - name: one
          exactly:
            deviceClassName: fpga
            allocationMode: ExactCount
            count: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: holder-596c44c55b-bl4f7-card-mk7qb
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    annotations:
      resource.kubernetes.io/pod-claim-name: card
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: holder-596c44c55b-bl4f7
      controller: true
  spec:
    devices:
      requests:
      - name: one
        exactly:
          deviceClassName: fpga
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: one
          driver: fpga.example.org
          pool: worker-1
          device: card
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - worker-1
    reservedFor:
    - resource: pods
      name: holder-596c44c55b-bl4f7
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: holder-596c44c55b-ffs5k-card-bkwkw
    namespace: default
    creationTimestamp: '2026-12-26T09:45:50Z'
    annotations:
      resource.kubernetes.io/pod-claim-name: card
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: holder-596c44c55b-ffs5k
      controller: true
  spec:
    devices:
      requests:
      - name: one
        exactly:
          deviceClassName: fpga
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: one
          driver: fpga.example.org
          pool: worker-0
          device: card
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - worker-0
    reservedFor:
    - resource: pods
      name: holder-596c44c55b-ffs5k
count: 28
