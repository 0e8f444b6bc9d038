# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
#
# Shared by tools/setup, tools/vm and topicdev-vm: the cache, and root, which is the checkout or the
# installed copy of its tools/guest, kmod and uapi.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=$(realpath -m "${XDG_CACHE_HOME:-${HOME-}/.cache}/topicdev")
# depmod and modprobe are not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

log_message() {
	echo "${0##*/}: $*" >&2
}

die() {
	log_message "$@"
	exit 1
}

# Serialises access to the cache, which all checkouts share. The lock is held until the calling
# subshell exits.
acquire_lock() {
	local fd

	mkdir -p "$cache/locks"
	exec {fd}>"$cache/locks/$1"
	flock --nonblock "$fd" || { log_message "waiting for another set-up of $1" && flock "$fd"; }
}

# create_cache_entry ENTRY DESCRIPTION COMMAND...: unless the directory ENTRY exists, runs COMMAND
# in a temporary directory and then renames that to ENTRY.
create_cache_entry() (
	local entry=$1 description=$2
	shift 2

	[[ ! -d $entry ]] || return 0
	acquire_lock "${entry##*/}"
	[[ ! -d $entry ]] || return 0
	log_message "$description"
	rm -rf "$entry.partial"
	mkdir "$entry.partial"
	cd "$entry.partial" || exit
	"$@"
	mv "$entry.partial" "$entry"
)

# Prints the configuration of the locally built kernel $1, which is based on debug.config.
print_kernel_options() {
	local config=$root/tools/guest/$1.config

	grep -h ^CONFIG_ "$root/tools/guest/debug.config" "$config" | awk '!seen[$0]++' |
		grep -vf <(sed -n 's/^-/^CONFIG_/p' "$config")
}

# Prints the directory of kernel $1, which contains vmlinux, build/ (headers) and lib/modules/.
get_kernel_dir() {
	case $1 in
	5.10 | 6.1 | 6.12 | rt | newest | arm64) echo "$cache/kernel-$1" ;;
	debug | kcsan) echo "$cache/kernel-$1-$(print_kernel_options "$1" | sha256sum | cut -c-12)" ;;
	*) die "unknown kernel '$1': choose 5.10, 6.1, 6.12, newest, rt, debug, kcsan or arm64" ;;
	esac
}
