# node.sh appends what differs between nodes.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication:
  anonymous: {enabled: false}
  x509: {clientCAFile: /run/ca.crt}
authorization: {mode: Webhook}
kubeAPIQPS: 1000
kubeAPIBurst: 1000
# How soon a patched capacity becomes allocatable. An unchanged status is not sent.
nodeStatusUpdateFrequency: 1s

# Leave the machine alone.
protectKernelDefaults: true
volumePluginDir: /var/lib/kubelet/volume-plugins
oomScoreAdj: 0
resolvConf: ""
cgroupDriver: cgroupfs
enforceNodeAllocatable: []

# The machine's swap, memory and disk are not the cluster's concern.
failSwapOn: false
evictionHard: {memory.available: "0%", nodefs.available: "0%", nodefs.inodesFree: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
