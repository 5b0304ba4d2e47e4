# Sourced by the other scripts.

# The scripts may run side by side, and `apt-get update` does not wait for its lock.
apt_get() {
    [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
    flock "$(dirname "$0")/packages.sh" \
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}
