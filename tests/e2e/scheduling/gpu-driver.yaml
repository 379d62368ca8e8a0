# Loads NVIDIA's kernel driver on each GPU node, and advertises the GPUs to the kubelet.
# The driver image must match the nodes' operating system. For another, name your own
# manifest in NVIDIA_DRIVER_INSTALLER_DAEMONSET.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpu-driver
spec:
  selector:
    matchLabels: {app: gpu-driver}
  template:
    metadata:
      labels: {app: gpu-driver}
    spec:
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      hostPID: true
      containers:
        - name: driver
          image: nvcr.io/nvidia/driver:550.127.08-ubuntu22.04
          args: [init]
          securityContext: {privileged: true}
          readinessProbe:
            exec: {command: [nvidia-smi]}
          volumeMounts:
            - {name: driver, mountPath: /run/nvidia, mountPropagation: Bidirectional}
        - name: device-plugin
          image: nvcr.io/nvidia/k8s-device-plugin:v0.17.0
          env:
            - {name: NVIDIA_DRIVER_ROOT, value: /run/nvidia/driver}
            - {name: CONTAINER_DRIVER_ROOT, value: /run/nvidia/driver}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: driver, mountPath: /run/nvidia, mountPropagation: HostToContainer}
            - {name: sockets, mountPath: /var/lib/kubelet/device-plugins}
      volumes:
        - name: driver
          hostPath: {path: /run/nvidia, type: DirectoryOrCreate}
        - name: sockets
          hostPath: {path: /var/lib/kubelet/device-plugins}
