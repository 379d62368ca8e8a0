# shellcheck shell=bash disable=SC2154 # state comes from common.sh
# The rig's outer namespace is the hub: it holds the control plane, a bridge that joins the nodes,
# and the routes between their pod ranges. Nothing joins it to the machine's network.

hub_address=10.89.0.1
node_address() { echo "10.89.0.$(($1 + 10))"; }
pod_range() { echo "10.244.$1.0/24"; }

create_hub() {
  ip link set lo up
  # A bridge with no address of its own changes it as ports join, which leaves ARP caches stale.
  ip link add hub address 02:00:00:00:00:01 up type bridge
  ip address add "$hub_address/24" dev hub
  echo 1 >/proc/sys/net/ipv4/ip_forward
}

# create_node_network NAME INDEX
create_node_network() {
  local netns=$state/$1.netns address
  address=$(node_address "$2")
  : >"$netns"
  unshare --net="$netns" sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
  ip link add "$1" master hub up type veth peer name eth0 netns "$netns"
  ip route add "$(pod_range "$2")" via "$address"
  nsenter --net="$netns" ip -batch - <<EOT
link set lo up
link set eth0 up
address add $address/24 dev eth0
route add default via $hub_address
EOT
}
