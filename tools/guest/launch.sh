# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154
#
# The part that tools/vm and topicdev-vm share: it parses the options, boots a guest and runs the
# command. Each program defines usage and parse_program_option, calls parse_options, sets the
# variables below, and calls run_guest.

# shellcheck source=tools/guest/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=tools/guest/cpu.sh
. "$root/tools/guest/cpu.sh"

readonly GUEST_FAILED=125
readonly VALUE_OPTIONS='--kernel|--share|--timeout|--cpus|--memory|--param|--append|--log'
readonly KERNEL_FAULT='BUG:|WARNING:|UBSAN:|Oops|Kernel panic|INFO: task|INFO: trying to register'
# Initcalls for cryptography, keys and BPF type information. They are slow, and no guest needs them.
SLOW_INITCALLS=jent_mod_init,crypto_algapi_init,init_encrypted,load_system_certificate_list
SLOW_INITCALLS+=,init_ima,init_evm,bpf_tcp_ca_kfunc_init

# The program's name in messages, the directory of the kernel, and that of topicdev.ko.
program='' kernel_dir='' modules=''
# For a guest of another architecture, system is the tree that provides its /usr.
qemu_target=x86_64 system='' objcopy=objcopy
# A Python environment to mount on /run/vm/venv.
venv=''
# Whether the guest's /tmp starts with the host's files instead of empty.
overlay_tmp=''
# Directories that the guest must see even if they are under its /tmp, /run or /dev/shm.
visible_directories=()
# The command's NAME=VALUE pairs, and a program that runs the command, such as setpriv.
environment=() command_prefix=()

print_common_options() {
	cat <<-EOF
		  --share DIR         let the guest write to DIR
		  --cpus COUNT        set the number of CPUs, from 1 to 8 (default 2)
		  --memory SIZE       set the size of the memory (default 4G)
		  --tty               give COMMAND a terminal instead of pipes
		  --param NAME=VALUE  set a module parameter
		  --append ARGUMENT   add a kernel command-line argument
		  --log FILE          save the kernel's console output in FILE
		  -h, --help          print this text
	EOF
}

report_usage_error() {
	log_message "$1: see $program --help"
	exit 2
}

# Passes each option that is not common to parse_program_option, which fails if it is unknown.
parse_options() {
	kernel=6.12 icount='' timeout='' terminal='' load_module=yes log='' cpu_count=2 memory=4G
	shares=() module_parameters='' kernel_arguments=''

	while (($#)); do
		if [[ $1 == --*=* ]]; then
			[[ ${1%%=*} == @($VALUE_OPTIONS) ]] || report_usage_error "unknown option $1"
			set -- "${1%%=*}" "${1#*=}" "${@:2}"
		fi
		[[ $1 != @($VALUE_OPTIONS) || $# -gt 1 ]] || report_usage_error "$1 requires a value"
		case $1 in
		--kernel) kernel=$2 && shift ;;
		--share) add_share "$2" && shift ;;
		--timeout) timeout=$2 && shift ;;
		--cpus) cpu_count=$2 && shift ;;
		--memory) memory=$2 && shift ;;
		--param) module_parameters+=" $2" && shift ;;
		--append) kernel_arguments+=" $2" && shift ;;
		--log) log=$2 && shift ;;
		--tty) terminal=yes ;;
		-h | --help) usage && exit ;;
		--) shift && break ;;
		-*) parse_program_option "$1" || report_usage_error "unknown option $1" ;;
		*) break ;;
		esac
		shift
	done

	command=("$@")
	if (($# == 0)); then
		command=(bash --norc)
		[[ ! -t 0 ]] || terminal=yes
	fi
	check_options
}

check_options() {
	[[ -z $terminal || -t 0 ]] || report_usage_error "--tty requires a terminal"
	[[ $timeout =~ ^(0|[1-9][0-9]*)?$ ]] ||
		report_usage_error "--timeout must be a whole number of seconds"
	[[ $cpu_count == [1-8] ]] || report_usage_error "--cpus must be a number from 1 to 8"
	[[ $memory =~ ^[1-9][0-9]*[MG]$ ]] ||
		report_usage_error "--memory must be a size such as 512M or 8G"
	[[ -z $log ]] || { : >"$log"; } 2>/dev/null || report_usage_error "cannot write to '$log'"
}

# A share is mounted at its own path, so it must not hide a file system that the guest provides.
is_shareable() {
	[[ $1/ == /dev/shm/?* || $1/ != @(//|/run/|/run/vm/*|/dev/*|/proc/*|/sys/*) ]]
}

add_share() {
	[[ -d $1 ]] || report_usage_error "cannot share '$1', which is not a directory"
	shares+=("$(realpath -- "$1")")
	is_shareable "${shares[-1]}" ||
		report_usage_error "cannot share '$1', which would hide the guest's own files"
}

# Prints its arguments as one line that any POSIX shell reads back unchanged.
quote_words() {
	local word

	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
	echo
}

write_settings() {
	local name rows=0 columns=0

	[[ -z $terminal ]] || read -r rows columns < <(stty size)
	for name in kernel_dir system modules load_module module_parameters terminal rows columns \
		venv overlay_tmp; do
		echo "$name=$(quote_words "${!name}")"
	done
}

write_command() {
	echo "$(quote_words cd "$(pwd -P)") || exit"
	quote_words exec "${command_prefix[@]}" /usr/bin/env -i -- "${environment[@]}" \
		TOPICDEV_KERNEL="$kernel" "${command[@]}"
}

write_mounts() {
	local dir i

	for dir in "$(pwd -P)" "$root" "$cache" "${visible_directories[@]}"; do
		case $dir in
		/tmp/* | /run/* | /dev/shm/*) [[ ! -d $dir ]] || quote_words bind_host_directory "$dir" ;;
		esac
	done
	for i in "${!shares[@]}"; do
		quote_words mount_share "share$i" "${shares[i]}"
	done
}

# Prints the ID of the guest's group "topic".
get_topic_group_id() {
	awk -F: '{ used[$3] } END { for (id = 900; id in used; id++); print id }' /etc/group
}

write_groups() {
	awk -F: '$1 != "topic"' /etc/group
	echo "topic:x:$(get_topic_group_id):"
}

# Copies the drivers for the host file system and the virtio ports to $1, numbered in load order.
copy_drivers() {
	local driver number=10

	modprobe --dirname "$kernel_dir" --set-version "$(<"$kernel_dir/release")" \
		--config /dev/null --show-depends --all virtio_pci virtio_console 9pnet_virtio 9p \
		${overlay_tmp:+overlay} |
		sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
		while read -r driver; do
			number=$((number + 1))
			xz -dcf "$driver" >"$1/$number.ko"
			# To verify a driver's BTF, the kernel would first parse all of its own,
			# which is slow.
			"$objcopy" --remove-section .BTF "$1/$number.ko"
		done
}

make_initramfs() {
	local tree=$work/initramfs applet

	mkdir -p "$tree"/{dev,proc,host,root,overlay,drivers,vm/{busybox,venv}}
	cp "$root/tools/guest/init" "$tree"
	cp -r "$root"/tools/guest/{supervise,bin} "$tree/vm"
	cp "$system/bin/busybox" "$tree/vm/busybox"
	for applet in sh cat chgrp chmod chroot cp cut dmesg grep head insmod ip ln mkdir mkfifo \
		mount reboot rmmod setsid sleep stty tr usleep; do
		ln -s busybox "$tree/vm/busybox/$applet"
	done
	copy_drivers "$tree/drivers"
	write_settings >"$tree/vm/settings"
	write_command >"$tree/vm/command"
	write_mounts >"$tree/vm/mounts"
	write_groups >"$tree/vm/group"
	chmod -R a+rX "$tree"
	(cd "$tree" && find . | cpio --quiet --create --format newc --owner 0:0) >"$work/initrd"
}

select_machine() {
	if [[ $kernel == arm64 ]]; then
		qemu+=(-machine virt -cpu cortex-a76)
		boot+=(console=ttyAMA0)
		if [[ $icount ]]; then
			qemu+=(-accel tcg -smp 1 -icount 'shift=0,sleep=off')
		else
			qemu+=(-accel 'tcg,thread=multi' -smp "$cpu_count")
		fi
	else
		qemu+=(-machine 'q35,i8042=off,sata=off,smbus=off,smm=off')
		boot+=(console=ttyS0 reboot=t tsc=reliable no_timer_check)
		select_cpu
	fi
}

export_directory() {
	local tag=$1 path=$2 options=${3-}

	qemu+=(-fsdev "local,id=$tag,path=${path//,/,,},security_model=none,multidevs=remap$options"
		-device "virtio-9p-pci,fsdev=$tag,mount_tag=$tag")
}

add_port() {
	local number=$1 name=$2 backend=$3

	qemu+=(-chardev "$backend,id=$name" -device "virtserialport,nr=$number,name=$name,chardev=$name")
}

# QEMU gets separate pipes, because it would truncate redirected files and set O_NONBLOCK on a
# terminal.
start_on_pipes() {
	add_port 1 stdin stdio
	add_port 2 stdout file,path=/dev/fd/3
	add_port 3 stderr file,path=/dev/fd/4
	add_port 4 result "pipe,path=${work//,/,,}/result"
	mkfifo "$work"/std{in,out,err}
	cat <&0 >"$work/stdin" 2>/dev/null &
	{ cat "$work/stdout" || kill -PIPE $$; } &
	relays=($!)
	{ cat "$work/stderr" >&2 || kill -PIPE $$; } &
	relays+=($!)
	"${qemu[@]}" <"$work/stdin" 3>"$work/stdout" 4>"$work/stderr" >/dev/null 2>"$work/qemu" &
}

start_on_terminal() {
	qemu+=(-chardev 'stdio,id=terminal,signal=off' -device 'virtconsole,chardev=terminal')
	add_port 4 result "pipe,path=${work//,/,,}/result"
	"${qemu[@]}" <&0 2>"$work/qemu" &
}

start_guest() {
	local i

	boot=(loglevel=5 panic=-1 oops=panic panic_on_warn=1 nowatchdog init_on_alloc=0 kunit.enable=1)
	# These options save time. With address randomisation, QEMU would translate a program again
	# on each run.
	boot+=(norandmaps mitigations=off cryptomgr.notests swiotlb=noforce lsm=capability
		"initcall_blacklist=$SLOW_INITCALLS")
	# Without ioeventfd, a write to a port returns only after the data has reached the host.
	qemu=("qemu-system-$qemu_target" -nodefaults -no-user-config -no-reboot -display none -nic none
		-m "$memory" -kernel "$kernel_dir/vmlinux" -initrd "$work/initrd"
		-chardev "file,id=log,path=${log//,/,,}" -serial chardev:log
		-device 'virtio-serial-pci,max_ports=5,ioeventfd=off')
	select_machine
	qemu+=(-append "${boot[*]}$kernel_arguments")
	export_directory host / ,readonly=on
	for i in "${!shares[@]}"; do
		export_directory "share$i" "${shares[i]}"
	done

	mkfifo "$work/result.in"
	touch "$work/result.out"
	: >"$log"
	relays=()
	if [[ $terminal ]]; then start_on_terminal; else start_on_pipes; fi
	guest=$!
}

# Fails if the guest is still running after $1 seconds.
wait_for_guest() {
	timeout --foreground "$1" tail --pid "$guest" --sleep-interval 0.05 -f /dev/null >/dev/null
}

fail_with_log() {
	cat "$work/qemu" "$log" | tr -d '\r' >&2
	log_message "$1"
	exit $GUEST_FAILED
}

report_guest_result() {
	local result detail

	if ! wait_for_guest "${timeout:-0}"; then
		echo 1<>"$work/result.in"
		wait_for_guest 10 || kill "$guest"
		wait "$guest" "${relays[@]}" || true
		fail_with_log "the guest hung: no result after $timeout s"
	fi
	wait "$guest" "${relays[@]}" || true
	! grep -qE "$KERNEL_FAULT" "$log" || fail_with_log "the kernel reported a fault"
	read -r result detail <"$work/result.out" || fail_with_log "the guest stopped without a result"
	[[ $result == exit ]] || fail_with_log "$detail"
	exit "$detail"
}

# shellcheck disable=SC2046,SC2317
clean_up() {
	kill $(jobs -p) 2>/dev/null || true
	rm -rf "$work"
	[[ $guest ]] || exit $GUEST_FAILED
}

# Exits with the status of the command, or with GUEST_FAILED.
run_guest() {
	work=$(mktemp -d --tmpdir topicdev-vm.XXXXXX) || exit $GUEST_FAILED
	guest=''
	trap clean_up EXIT
	trap 'exit 141' PIPE
	log=${log:-$work/log}
	make_initramfs
	start_guest
	report_guest_result
}
