# shellcheck shell=bash disable=SC2154 # state comes from common.sh
# Stand-ins for the pause and busybox images, so that the rig needs no registry.

# pack NAME TAG CONFIG: turns the folder NAME/root into NAME.tar, in the format of `docker save`.
pack() {
  local dir=$state/images/$1 architecture digest
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  tar -C "$dir/root" -cf "$dir/layer.tar" .
  read -r digest _ < <(sha256sum "$dir/layer.tar")
  cat >"$dir/config.json" <<EOT
{"architecture": "$architecture", "os": "linux", "config": $3,
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
EOT
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"]}]" >"$dir/manifest.json"
  tar -C "$dir" -cf "$dir.tar" manifest.json config.json layer.tar
  rm -r "$dir"
}

# copy_libraries ROOT PROGRAM...: copies what they load to the same paths below ROOT.
copy_libraries() {
  local library
  for library in $(ldd "${@:2}" 2>/dev/null | grep -oP '\s\K/\S*' | sort -u); do
    install -D "$library" "$1$library"
  done
}

# copy_files ROOT FILE...: copies each to its own path below ROOT, with its libraries.
copy_files() {
  local file
  for file in "${@:2}"; do install -D "$file" "$1$file"; done
  copy_libraries "$@"
}

# link_applets ROOT: busybox stands in for each program that ROOT/bin lacks.
link_applets() {
  local applet
  install -D "$(command -v busybox)" "$1/bin/busybox"
  for applet in $(busybox --list); do
    [[ -L $1/bin/$applet || -e $1/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
  done
}

# The real image has no shell, so this one keeps its own off the PATH.
build_pause() {
  local root=$state/images/pause/root
  install -D "$(command -v busybox)" "$root/.rig/busybox"
  install /dev/stdin "$root/pause" <<'EOT'
#!/.rig/busybox sh
trap 'exit 0' TERM INT
while :; do /.rig/busybox sleep 1000d & wait; done
EOT
  pack pause registry.k8s.io/pause:3.10 '{"User": "65535:65535", "Entrypoint": ["/pause"]}'
}

build_busybox() {
  local root=$state/images/busybox/root netcat
  install -d -m 1777 "$root/tmp"
  mkdir "$root"/{bin,etc}
  printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >"$root/etc/passwd"
  printf '%s\n' root:x:0: nobody:x:65534: >"$root/etc/group"
  # Debian's busybox cannot serve UDP. The real image's nc can, and follows netcat 1.10, so that
  # stands in. Call it as /bin/nc: Debian's shell prefers its own applet to the PATH.
  netcat=$(command -v nc.traditional)
  copy_files "$root" "$netcat"
  ln -s "$netcat" "$root/bin/nc"
  link_applets "$root"
  pack busybox docker.io/library/busybox:1.37 '{"Env": ["PATH=/bin"], "Cmd": ["sh"]}'
}

build_images() {
  build_pause
  build_busybox
}
