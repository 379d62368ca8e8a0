# shellcheck shell=bash disable=SC2154 # state comes from common.sh, hub_address from network.sh
# etcd, the API server, the scheduler and the controller manager.

start_api_server() {
  start etcd "$RIG_BIN/etcd" --data-dir="$state/etcd" --unsafe-no-fsync \
    --heartbeat-interval=50 --election-timeout=250 \
    --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
    --listen-peer-urls=http://127.0.0.1:2380
  start kube-apiserver "$RIG_BIN/kube-apiserver" --etcd-servers=http://127.0.0.1:2379 \
    --advertise-address="$hub_address" --service-cluster-ip-range=10.96.0.0/16 \
    --tls-cert-file="$state/apiserver.crt" --tls-private-key-file="$state/apiserver.key" \
    --token-auth-file="$state/tokens.csv" --anonymous-auth=false --authorization-mode=Node,RBAC \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file="$state/service-accounts.key" \
    --service-account-signing-key-file="$state/service-accounts.key" \
    --kubelet-certificate-authority="$state/ca.crt" --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate="$state/kubelet-client.crt" --kubelet-client-key="$state/kubelet-client.key" \
    --admission-control-config-file="$PWD/admission.yaml" --allow-privileged \
    --endpoint-reconciler-type=none --enable-priority-and-fairness=false --delete-collection-workers=16
}

start_controllers() {
  local client=(--kubeconfig="$state/admin.kubeconfig" --kube-api-qps=5000 --kube-api-burst=5000
    --leader-elect=false --secure-port=0)
  start kube-scheduler "$RIG_BIN/kube-scheduler" "${client[@]}" --vmodule=schedule_one=10
  # The long grace period keeps a kubelet that is short of CPU from being marked unreachable.
  local grace=1h
  [[ -z ${RIG_TIGHT:-} ]] || grace=10s
  start kube-controller-manager "$RIG_BIN/kube-controller-manager" "${client[@]}" \
    --controllers='*,-nodeipam' --node-monitor-grace-period="$grace" --node-startup-grace-period=1h \
    --node-monitor-period=1s \
    --root-ca-file="$state/ca.crt" --service-account-private-key-file="$state/service-accounts.key" \
    --flex-volume-plugin-dir="$state/volume-plugins"
}

# Nothing else waits on the scheduler, so its exit would go unnoticed.
scheduler_is_running() {
  ! grep -qx kube-scheduler "$RIG_DIR/exited"
}
