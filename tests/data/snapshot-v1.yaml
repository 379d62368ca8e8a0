# A snapshot in format version 1. Every later release must load it.
apiVersion: k8s-sched.io/v1
kind: Snapshot
version: 1
kubernetes: 1.34.3
taken: '2026-12-25T18:40:02Z'
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: default
    creationTimestamp: '2026-12-25T18:39:53Z'
    labels:
      kubernetes.io/metadata.name: default
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-helpers-qqqlnhtl
    creationTimestamp: '2026-12-25T18:39:54Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-helpers-qqqlnhtl
- apiVersion: v1
  kind: Namespace
  metadata:
    name: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      kubernetes.io/metadata.name: k8s-sched-mnxwkj97
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-node-lease
    creationTimestamp: '2026-12-25T18:39:53Z'
    labels:
      kubernetes.io/metadata.name: kube-node-lease
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-public
    creationTimestamp: '2026-12-25T18:39:53Z'
    labels:
      kubernetes.io/metadata.name: kube-public
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    creationTimestamp: '2026-12-25T18:39:53Z'
    labels:
      kubernetes.io/metadata.name: kube-system
- apiVersion: v1
  kind: Node
  metadata:
    name: control-plane
    creationTimestamp: '2026-12-25T18:39:54Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: control-plane
      kubernetes.io/os: linux
      node-role.kubernetes.io/control-plane: ''
  spec:
    taints:
    - key: node-role.kubernetes.io/control-plane
      effect: NoSchedule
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
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletReady
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-0
    creationTimestamp: '2026-12-25T18:39:54Z'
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
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletReady
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-1
    creationTimestamp: '2026-12-25T18:39:54Z'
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
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletReady
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-2
    creationTimestamp: '2026-12-25T18:39:54Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: worker-2
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: c
  spec:
    unschedulable: true
    taints:
    - key: node.kubernetes.io/unschedulable
      effect: NoSchedule
      timeAdded: '2026-12-25T18:40:00Z'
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
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientMemory
    - type: DiskPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasNoDiskPressure
    - type: PIDPressure
      status: 'False'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletHasSufficientPID
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:54Z'
      reason: KubeletReady
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: p-cjxxx2rm
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  value: 7
  preemptionPolicy: PreemptLowerPriority
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-cluster-critical
    creationTimestamp: '2026-12-25T18:39:54Z'
  value: 2000000000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-node-critical
    creationTimestamp: '2026-12-25T18:39:54Z'
  value: 2000001000
  preemptionPolicy: PreemptLowerPriority
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: stand-in
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
    annotations:
      storageclass.kubernetes.io/is-default-class: 'true'
  provisioner: k8s-sched.io/stand-in
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-4s7gmbbl
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - b
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-9nsxtksc
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - c
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-fkdkwdjm
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    claimRef:
      namespace: k8s-sched-mnxwkj97
      name: data-db-1
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - a
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-kcwhgflx
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    claimRef:
      namespace: k8s-sched-mnxwkj97
      name: data-db-0
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - c
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-t2zksg7r
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - a
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: stand-in-w2rmj2lc
    creationTimestamp: '2026-12-25T18:39:57Z'
    labels:
      k8s-sched.io/created-by: cjxxx2rm
  spec:
    capacity:
      storage: 1Gi
    csi:
      driver: stand-in.k8s-sched.io
    accessModes:
    - ReadWriteOnce
    storageClassName: stand-in
    volumeMode: Filesystem
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - b
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data-db-0
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: db
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeName: stand-in-kcwhgflx
    storageClassName: stand-in
    volumeMode: Filesystem
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data-db-1
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:59Z'
    labels:
      app: db
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeName: stand-in-fkdkwdjm
    storageClassName: stand-in
    volumeMode: Filesystem
- apiVersion: v1
  kind: Service
  metadata:
    name: kubernetes
    namespace: default
    creationTimestamp: '2026-12-25T18:39:56Z'
    labels:
      component: apiserver
      provider: kubernetes
  spec: {}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: web
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:57Z'
  spec:
    selector:
      matchLabels:
        app: web
    maxUnavailable: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    annotations:
      deployment.kubernetes.io/revision: '2'
  spec:
    replicas: 4
    selector:
      matchLabels:
        app: web
    template:
      metadata:
        labels:
          app: web
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Always
        schedulerName: default-scheduler
        topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app: web
          nodeTaintsPolicy: Honor
          matchLabelKeys:
          - pod-template-hash
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:57Z'
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: db
    template:
      metadata:
        labels:
          app: db
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Always
        schedulerName: default-scheduler
    volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
    serviceName: ''
    podManagementPolicy: OrderedReady
    updateStrategy:
      type: RollingUpdate
      rollingUpdate:
        partition: 0
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: agent
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
  spec:
    selector:
      matchLabels:
        app: agent
    template:
      metadata:
        labels:
          app: agent
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Always
        schedulerName: default-scheduler
        priorityClassName: p-cjxxx2rm
    updateStrategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 1
        maxSurge: 0
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: batch
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: batch
      batch.kubernetes.io/controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
      batch.kubernetes.io/job-name: batch
      controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
      job-name: batch
  spec:
    parallelism: 1
    completions: 1
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
    template:
      metadata:
        labels:
          app: batch
          batch.kubernetes.io/controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
          batch.kubernetes.io/job-name: batch
          controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
          job-name: batch
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Never
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-58898ddd9
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: web
      pod-template-hash: 58898ddd9
    annotations:
      deployment.kubernetes.io/desired-replicas: '4'
      deployment.kubernetes.io/max-replicas: '5'
      deployment.kubernetes.io/revision: '2'
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      controller: true
  spec:
    replicas: 4
    selector:
      matchLabels:
        app: web
        pod-template-hash: 58898ddd9
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 58898ddd9
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Always
        schedulerName: default-scheduler
        topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app: web
          nodeTaintsPolicy: Honor
          matchLabelKeys:
          - pod-template-hash
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-6868d59476
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: web
      pod-template-hash: 6868d59476
    annotations:
      deployment.kubernetes.io/desired-replicas: '4'
      deployment.kubernetes.io/max-replicas: '5'
      deployment.kubernetes.io/revision: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      controller: true
  spec:
    replicas: 0
    selector:
      matchLabels:
        app: web
        pod-template-hash: 6868d59476
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 6868d59476
      spec:
        volumes: []
        containers:
        - name: c
          image: pause
          resources:
            requests:
              cpu: 300m
        restartPolicy: Always
        schedulerName: default-scheduler
        topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app: web
          nodeTaintsPolicy: Honor
          matchLabelKeys:
          - pod-template-hash
- apiVersion: v1
  kind: Pod
  metadata:
    name: agent-547rk
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: agent
      controller-revision-hash: 7847b5d479
      pod-template-generation: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: agent
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-0
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - worker-0
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/disk-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/memory-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/pid-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/unschedulable
      operator: Exists
      effect: NoSchedule
    priorityClassName: p-cjxxx2rm
    priority: 7
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    startTime: '2026-12-25T18:39:58Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:39:58Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: agent-d7kd4
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: agent
      controller-revision-hash: 7847b5d479
      pod-template-generation: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: agent
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-2
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - worker-2
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/disk-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/memory-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/pid-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/unschedulable
      operator: Exists
      effect: NoSchedule
    priorityClassName: p-cjxxx2rm
    priority: 7
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    startTime: '2026-12-25T18:39:58Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:39:58Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: agent-nzjd7
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: agent
      controller-revision-hash: 7847b5d479
      pod-template-generation: '1'
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: agent
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-1
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - worker-1
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
    - key: node.kubernetes.io/disk-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/memory-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/pid-pressure
      operator: Exists
      effect: NoSchedule
    - key: node.kubernetes.io/unschedulable
      operator: Exists
      effect: NoSchedule
    priorityClassName: p-cjxxx2rm
    priority: 7
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    startTime: '2026-12-25T18:39:58Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:39:58Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-cgwv5
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: batch
      batch.kubernetes.io/controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
      batch.kubernetes.io/job-name: batch
      controller-uid: 7933d1f5-8ed3-4178-8499-c5d16385cfde
      job-name: batch
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: batch
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Never
    nodeName: worker-1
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
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:58Z'
    startTime: '2026-12-25T18:39:58Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:39:58Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: custom
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: custom
    ownerReferences:
    - apiVersion: v1
      kind: Namespace
      name: k8s-sched-mnxwkj97
      controller: true
  spec:
    containers:
    - name: workload
      image: registry.k8s.io/pause:3.10
      resources: {}
    restartPolicy: Always
    nodeName: worker-0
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
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: workload
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 0
      image: registry.k8s.io/pause:3.10
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:58Z'
    labels:
      app: db
      apps.kubernetes.io/pod-index: '0'
      controller-revision-hash: db-9967694f8
      statefulset.kubernetes.io/pod-name: db-0
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: db
      controller: true
  spec:
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-db-0
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-2
    hostname: db-0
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
      lastTransitionTime: '2026-12-25T18:39:59Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:59Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:59Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:39:59Z'
    startTime: '2026-12-25T18:39:59Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:39:59Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-1
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:39:59Z'
    labels:
      app: db
      apps.kubernetes.io/pod-index: '1'
      controller-revision-hash: db-9967694f8
      statefulset.kubernetes.io/pod-name: db-1
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: db
      controller: true
  spec:
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-db-1
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-0
    hostname: db-1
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
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: stuck
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: stuck
  spec:
    containers:
    - name: workload
      image: registry.k8s.io/pause:3.10
      resources:
        requests:
          cpu: '99'
    restartPolicy: Always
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
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2026-12-25T18:40:00Z'
      reason: Unschedulable
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-58898ddd9-ft77w
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: web
      pod-template-hash: 58898ddd9
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-58898ddd9
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-2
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
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels:
          app: web
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 58898ddd9
      nodeTaintsPolicy: Honor
      matchLabelKeys:
      - pod-template-hash
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 3
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-58898ddd9-nb26j
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: web
      pod-template-hash: 58898ddd9
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-58898ddd9
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-1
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
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels:
          app: web
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 58898ddd9
      nodeTaintsPolicy: Honor
      matchLabelKeys:
      - pod-template-hash
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-58898ddd9-tqqjl
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: web
      pod-template-hash: 58898ddd9
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-58898ddd9
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-2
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
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels:
          app: web
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 58898ddd9
      nodeTaintsPolicy: Honor
      matchLabelKeys:
      - pod-template-hash
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-58898ddd9-ttd2t
    namespace: k8s-sched-mnxwkj97
    creationTimestamp: '2026-12-25T18:40:00Z'
    labels:
      app: web
      pod-template-hash: 58898ddd9
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-58898ddd9
      controller: true
  spec:
    volumes: []
    containers:
    - name: c
      image: pause
      resources:
        requests:
          cpu: 300m
    restartPolicy: Always
    nodeName: worker-0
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
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels:
          app: web
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 58898ddd9
      nodeTaintsPolicy: Honor
      matchLabelKeys:
      - pod-template-hash
  status:
    phase: Running
    conditions:
    - type: PodScheduled
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Initialized
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: ContainersReady
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    - type: Ready
      status: 'True'
      lastTransitionTime: '2026-12-25T18:40:00Z'
    startTime: '2026-12-25T18:40:00Z'
    containerStatuses:
    - name: c
      state:
        running:
          startedAt: '2026-12-25T18:40:00Z'
      ready: true
      restartCount: 0
      image: pause
      allocatedResources:
        cpu: 300m
      resources:
        requests:
          cpu: 300m
count: 42
