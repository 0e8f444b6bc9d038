# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154
#
# The part of tools/setup that fetches other releases and architectures than Debian 12 for x86-64. A
# kernel that requires another compiler has it in its tools/ directory. Compilers are unpacked too,
# because the cross compiler's package conflicts with gcc-multilib.

# unpack_system DIRECTORY PACKAGE...: unpacks the packages and their dependencies as a relocatable
# tree.
unpack_system() (
	local directory=$1 packages package link
	shift

	mkdir -p "$directory"/usr/{bin,sbin,lib,lib64}
	cd "$directory" || exit
	ln -s usr/{bin,sbin,lib,lib64} .
	update_index
	packages=$(run_debian_apt apt-get install --simulate --no-install-recommends "$@" |
		awk '$1 == "Inst" { print $2 }')
	# shellcheck disable=SC2086
	run_debian_apt apt-get download $packages
	for package in *.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner --keep-directory-symlink
		rm "$package"
	done
	find usr -lname '/usr/*' -o -lname '/lib/*' -o -lname '/bin/*' | while read -r link; do
		ln -sfnr "$PWD$(readlink "$link")" "$link"
	done
)

# Makes the programs in the given directories use the C library in tools/, which may be newer than
# the host's.
relocate_programs() {
	local libraries=$entry/tools/usr/lib/x86_64-linux-gnu program

	find "$@" -type f -executable -not -name '*.so*' | while read -r program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
		patchelf --force-rpath --set-rpath "$libraries" "$program"
	done
}

unpack_5_10() {
	local suite=bullseye

	unpack_debian_kernel amd64
}

unpack_newest() {
	local suite=trixie backports=trixie-backports

	unpack_debian_kernel "amd64/$backports"
	unpack_system tools gcc-14 libelf1t64 libdw1t64
	relocate_programs tools usr/lib/linux-kbuild-*
}

unpack_arm64() {
	local libraries

	mapfile -t libraries < <(list_group_packages build | grep -E '^z?lib')
	architecture=arm64 unpack_kernel_packages 6.12-arm64
	mv boot/vmlinuz-* vmlinux
	architecture=arm64 unpack_system system "${libraries[@]}" libpython3-dev python3 \
		bash busybox-static coreutils dash findutils grep kmod mawk sed util-linux

	# The kernel's build programs run on the host.
	unpack_system tools g++-12-aarch64-linux-gnu libelf1
	unpack_packages "$(basename usr/lib/linux-kbuild-*)"
	relocate_programs tools usr/lib/linux-kbuild-*
	# This linker script refers to its libraries by their installed paths.
	sed -i 's|/usr/aarch64-linux-gnu/lib/||g' tools/usr/aarch64-linux-gnu/lib/libc.so
}

unpack_i386() {
	local architecture=i386

	update_index
	unpack_packages liburing-dev
	# Force static linking, so that the guest needs no 32-bit liburing.
	rm usr/lib/i386-linux-gnu/*.so
}
