# shellcheck shell=bash disable=SC2154 # state comes from common.sh, hub_address from network.sh
# Certificates, tokens and kubeconfigs, new for each run.

# certificate NAME SUBJECT [OPENSSL OPTION...]
certificate() {
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/$1.key"
  openssl req -config /dev/null -x509 -days 30 -key "$state/$1.key" -out "$state/$1.crt" -subj "$2" "${@:3}"
}

# signed_certificate NAME SUBJECT EXTENSION
signed_certificate() {
  certificate "$1" "$2" -CA "$state/ca.crt" -CAkey "$state/ca.key" -addext "$3"
}

# account NAME USER GROUP SERVER_ADDRESS
account() {
  local token
  token=$(openssl rand -hex 24)
  echo "$token,$2,$2,$3" >>"$state/tokens.csv"
  echo "Authorization: Bearer $token" >"$state/$1.header"
  install -m 600 /dev/stdin "$state/$1.kubeconfig" <<EOT
apiVersion: v1
kind: Config
current-context: rig
contexts:
  - {name: rig, context: {cluster: rig, user: rig}}
clusters:
  - name: rig
    cluster:
      server: https://$4:6443
      certificate-authority-data: $(base64 -w 0 "$state/ca.crt")
users:
  - {name: rig, user: {token: "$token"}}
EOT
}

# create_credentials NODE...
create_credentials() {
  local node index=0
  # Python 3.13 refuses an authority without a key usage.
  certificate ca /CN=rig -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
  signed_certificate apiserver /CN=apiserver "subjectAltName=IP:127.0.0.1,IP:$hub_address"
  signed_certificate kubelet-client /O=system:masters/CN=apiserver extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/service-accounts.key"
  account admin admin system:masters 127.0.0.1
  for node; do
    signed_certificate "$node" "/CN=$node" "subjectAltName=IP:$(node_address "$index")"
    account "$node" "system:node:$node" system:nodes "$hub_address"
    index=$((index + 1))
  done
}
