# The pods that well-known operators make. docs/operators.md describes the notation.
apiVersion: v1
kind: List
items:
  - apiVersion: k8s-sched.io/v1
    kind: Operator
    metadata: {name: prometheus}
    spec:
      resource: {group: monitoring.coreos.com, kind: Prometheus}
      makes:
        - $each: $(spec.shards:-1)
          apiVersion: apps/v1
          kind: StatefulSet
          metadata:
            name: prometheus-$(metadata.name)
            $merge: {$unless: index=0, name: "prometheus-$(metadata.name)-shard-$(index)"}
          spec:
            replicas: $(spec.replicas)
            podManagementPolicy: $(spec.podManagementPolicy:-Parallel)
            selector:
              matchLabels:
                app.kubernetes.io/name: prometheus
                app.kubernetes.io/instance: $(metadata.name)
                app.kubernetes.io/managed-by: prometheus-operator
                operator.prometheus.io/name: $(metadata.name)
                operator.prometheus.io/shard: $(index)
                prometheus: $(metadata.name)
            template:
              metadata: $(spec.podMetadata)
              spec:
                <<: &placement
                  affinity: $(spec.affinity)
                  hostNetwork: $(spec.hostNetwork)
                  nodeSelector: $(spec.nodeSelector)
                  priorityClassName: $(spec.priorityClassName)
                  schedulerName: $(spec.schedulerName)
                  securityContext: $(spec.securityContext)
                  serviceAccountName: $(spec.serviceAccountName)
                  tolerations: $(spec.tolerations)
                  topologySpreadConstraints: $(spec.topologySpreadConstraints)
                  volumes:
                    $merge:
                      - - {$unless: spec.storage, name: storage, emptyDir: {}}
                        - {$if: spec.storage.emptyDir, name: storage, emptyDir: $(spec.storage.emptyDir)}
                        - $if: spec.storage.ephemeral
                          $unless: spec.storage.emptyDir
                          name: storage
                          ephemeral: $(spec.storage.ephemeral)
                      - $(spec.volumes)
                  initContainers:
                    $merge:
                      - - name: init-config-reloader
                          resources: &reloader
                            requests: {cpu: 10m, memory: 50Mi}
                            limits: {cpu: 10m, memory: 50Mi}
                          securityContext: &unprivileged
                            allowPrivilegeEscalation: false
                            capabilities: {drop: [ALL]}
                      - $(spec.initContainers)
                containers:
                  $merge:
                    - - name: prometheus
                        image: $(spec.image)
                        ports: [{$unless: spec.listenLocal=true, containerPort: 9090}]
                        resources: $(spec.resources)
                        securityContext: *unprivileged
                      - {name: config-reloader, resources: *reloader, securityContext: *unprivileged}
                      - $if: spec.thanos
                        name: thanos-sidecar
                        resources: $(spec.thanos.resources)
                        securityContext: *unprivileged
                    - $(spec.containers)
            volumeClaimTemplates:
              - metadata: {name: prometheus-$(metadata.name)-db}
                <<: &claim
                  $if: spec.storage.volumeClaimTemplate
                  $unless: [spec.storage.emptyDir, spec.storage.ephemeral]
                  $merge:
                    - $(spec.storage.volumeClaimTemplate)
                    - $unless: spec.storage.volumeClaimTemplate.spec.accessModes
                      spec: {accessModes: [ReadWriteOnce]}

  - apiVersion: k8s-sched.io/v1
    kind: Operator
    metadata: {name: alertmanager}
    spec:
      resource: {group: monitoring.coreos.com, kind: Alertmanager}
      makes:
        - apiVersion: apps/v1
          kind: StatefulSet
          metadata: {name: alertmanager-$(metadata.name)}
          spec:
            replicas: $(spec.replicas)
            podManagementPolicy: $(spec.podManagementPolicy:-Parallel)
            selector:
              matchLabels:
                app.kubernetes.io/name: alertmanager
                app.kubernetes.io/instance: $(metadata.name)
                app.kubernetes.io/managed-by: prometheus-operator
                alertmanager: $(metadata.name)
            template:
              metadata: $(spec.podMetadata)
              spec:
                <<: *placement
                containers:
                  $merge:
                    - - name: alertmanager
                        image: $(spec.image)
                        ports: [{containerPort: 9094}]
                        resources: {requests: {memory: 200Mi}, $merge: $(spec.resources)}
                        securityContext: *unprivileged
                      - {name: config-reloader, resources: *reloader, securityContext: *unprivileged}
                    - $(spec.containers)
            volumeClaimTemplates:
              - metadata: {name: alertmanager-$(metadata.name)-db}
                <<: *claim

  # The operator makes bare pods, and replaces each with its volumes, as a StatefulSet does.
  - apiVersion: k8s-sched.io/v1
    kind: Operator
    metadata: {name: cloudnative-pg}
    spec:
      resource: {group: postgresql.cnpg.io, kind: Cluster}
      makes:
        - apiVersion: apps/v1
          kind: StatefulSet
          metadata: {name: $(metadata.name)-instance}
          spec:
            replicas: $(spec.instances)
            selector: &instances
              matchLabels: {cnpg.io/cluster: $(metadata.name), cnpg.io/podRole: instance}
            template:
              metadata:
                $merge: $(spec.inheritedMetadata)
                labels:
                  app.kubernetes.io/name: postgresql
                  app.kubernetes.io/instance: $(metadata.name)
                  app.kubernetes.io/component: database
                  app.kubernetes.io/managed-by: cloudnative-pg
              spec:
                affinity:
                  nodeAffinity: $(spec.affinity.nodeAffinity)
                  podAffinity: $(spec.affinity.additionalPodAffinity)
                  podAntiAffinity:
                    $merge:
                      - $if: spec.affinity.podAntiAffinityType=required
                        $unless: spec.affinity.enablePodAntiAffinity=false
                        requiredDuringSchedulingIgnoredDuringExecution:
                          - &apart
                            labelSelector: *instances
                            topologyKey: $(spec.affinity.topologyKey:-kubernetes.io/hostname)
                      - $unless:
                          - spec.affinity.podAntiAffinityType=required
                          - spec.affinity.enablePodAntiAffinity=false
                        preferredDuringSchedulingIgnoredDuringExecution:
                          - {weight: 100, podAffinityTerm: *apart}
                      - $(spec.affinity.additionalPodAntiAffinity)
                nodeSelector: $(spec.affinity.nodeSelector)
                tolerations: $(spec.affinity.tolerations)
                priorityClassName: $(spec.priorityClassName)
                schedulerName: $(spec.schedulerName)
                topologySpreadConstraints: $(spec.topologySpreadConstraints)
                containers:
                  - name: postgres
                    image: $(spec.imageName)
                    resources: $(spec.resources)
                    securityContext: &restricted
                      <<: *unprivileged
                      runAsNonRoot: true
                      seccompProfile: {type: RuntimeDefault}
            volumeClaimTemplates:
              - metadata: {name: pgdata}
                spec:
                  $merge:
                    - {$unless: spec.storage.pvcTemplate.accessModes, accessModes: [ReadWriteOnce]}
                    - $(spec.storage.pvcTemplate)
                    - storageClassName: $(spec.storage.storageClass)
                      resources: {requests: {storage: $(spec.storage.size)}}
              - $if: spec.walStorage
                metadata: {name: pg-wal}
                spec:
                  $merge:
                    - {$unless: spec.walStorage.pvcTemplate.accessModes, accessModes: [ReadWriteOnce]}
                    - $(spec.walStorage.pvcTemplate)
                    - storageClassName: $(spec.walStorage.storageClass)
                      resources: {requests: {storage: $(spec.walStorage.size)}}
        # It protects the primary, and all replicas but one. As it moves the primary off a cordoned
        # node, that comes to one pod at a time, unless the primary is alone.
        - $unless: [spec.enablePDB=false, spec.instances=1]
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: {name: $(metadata.name)}
          spec: {selector: *instances, maxUnavailable: 1}
        - $if: spec.instances=1
          $unless: spec.enablePDB=false
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: {name: $(metadata.name)-primary}
          spec: {selector: *instances, minAvailable: 1}
        - {apiVersion: v1, kind: Secret, metadata: {name: $(metadata.name)-app}}

  - apiVersion: k8s-sched.io/v1
    kind: Operator
    metadata: {name: elasticsearch}
    spec:
      resource: {group: elasticsearch.k8s.elastic.co, kind: Elasticsearch}
      makes:
        - $each: $(spec.nodeSets)
          apiVersion: apps/v1
          kind: StatefulSet
          metadata: {name: $(metadata.name)-es-$(item.name)}
          spec:
            replicas: $(item.count:-0)
            podManagementPolicy: Parallel
            selector:
              matchLabels:
                common.k8s.elastic.co/type: elasticsearch
                elasticsearch.k8s.elastic.co/cluster-name: $(metadata.name)
                elasticsearch.k8s.elastic.co/statefulset-name: $(metadata.name)-es-$(item.name)
            template:
              $merge: $(item.podTemplate)
              spec:
                affinity:
                  $unless: item.podTemplate.spec.affinity
                  podAntiAffinity:
                    preferredDuringSchedulingIgnoredDuringExecution:
                      - weight: 100
                        podAffinityTerm:
                          topologyKey: kubernetes.io/hostname
                          labelSelector: &members
                            matchLabels:
                              elasticsearch.k8s.elastic.co/cluster-name: $(metadata.name)
                containers:
                  - name: elasticsearch
                    image: $(spec.image)
                    resources:
                      $unless:
                        - item.podTemplate.spec.containers.elasticsearch.resources.requests
                        - item.podTemplate.spec.containers.elasticsearch.resources.limits
                      requests: {memory: 2Gi}
                      limits: {memory: 2Gi}
                    securityContext:
                      $unless: item.podTemplate.spec.containers.elasticsearch.securityContext
                      <<: *restricted
            volumeClaimTemplates:
              $merge:
                - - $unless: [item.volumeClaimTemplates, item.podTemplate.spec.volumes.elasticsearch-data]
                    metadata: {name: elasticsearch-data}
                    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                - $(item.volumeClaimTemplates)
        - $unless: spec.podDisruptionBudget={}
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: {name: $(metadata.name)-es-default}
          spec:
            $merge:
              - {$unless: spec.podDisruptionBudget.spec, selector: *members, maxUnavailable: 1}
              - $(spec.podDisruptionBudget.spec)
        - {apiVersion: v1, kind: Secret, metadata: {name: $(metadata.name)-es-elastic-user}}
