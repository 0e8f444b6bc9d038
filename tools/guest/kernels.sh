# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
#
# Fetches kernels from Debian. Packages are unpacked, not installed, and apt uses a private state
# directory, so this needs no privileges and the host may run any release.

# A function that fills a cache entry runs in that entry's empty directory.

# The default package source. A function overrides these with local variables.
suite=bookworm architecture=amd64

run_debian_apt() {
	local tool=$1 state=$cache/apt/$suite-$architecture
	shift
	"$tool" -q -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state" \
		-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null \
		-o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o APT::Default-Release= -o APT::Sandbox::User=root \
		-o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}

get_debian_mirror() {
	echo "${DEBIAN_MIRROR:-$(sed -n 's/^DEF_MIRROR="\(.*\)"/\1/p' /usr/sbin/debootstrap)}"
}

print_debian_sources() {
	local options="[arch=$architecture signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	local mirror

	mirror=$(get_debian_mirror)
	echo "deb $options $mirror $suite main"
	echo "deb $options ${mirror%/}-security $suite-security main"
	[[ -z ${backports-} ]] || echo "deb $options $mirror $backports main"
}

# Superseded kernel packages are removed from the mirror, so the index must be recent.
update_index() (
	acquire_lock apt
	mkdir -p "$cache/apt/$suite-$architecture/lists/partial"
	cd "$cache/apt/$suite-$architecture" || exit
	[[ -z $(find . -maxdepth 1 -name updated -mmin -60) ]] || return 0
	print_debian_sources >sources.list
	run_debian_apt apt-get update --error-on=any
	touch updated
)

# Prints the dependencies of package $1 whose names start with the pattern $2.
list_dependencies() {
	run_debian_apt apt-cache depends "$1" | awk -v start="^$2" '/ Depends:/ && $2 ~ start { print $2 }'
}

unpack_packages() {
	local package

	run_debian_apt apt-get download "$@"
	for package in *.deb; do
		dpkg-deb --extract "$package" .
		rm "$package"
	done
}

# QEMU can boot the ELF image from a bzImage directly, which avoids emulating the decompressor.
extract_vmlinux() {
	local image=$1 setup_sectors offset length

	setup_sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$image")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
	# The payload's last four bytes are its unpacked size.
	dd if="$image" iflag=skip_bytes,count_bytes status=none bs=1M \
		skip=$(((setup_sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd -dc
}

unpack_kernel_packages() {
	local flavour=$1 headers release parts

	update_index
	headers=$(list_dependencies "linux-headers-$flavour" linux-headers-)
	release=${headers#linux-headers-}
	mapfile -t parts < <(list_dependencies "$headers" 'linux-(headers|kbuild)-'
		list_dependencies "linux-image-$release" 'linux-(base|binary|modules)-')
	unpack_packages "linux-image-$release" "$headers" "${parts[@]}"

	[[ -d lib ]] || ln -s usr/lib lib
	depmod --basedir . "$release"
	ln -s "usr/src/$headers" build
	# Debian's makefile refers to the common headers by their installed path.
	sed -i "s|/usr/src/|$entry/usr/src/|" build/Makefile
	echo "$release" >release
}

unpack_debian_kernel() {
	unpack_kernel_packages "$1"
	extract_vmlinux "$(find . -type f -name 'vmlinuz*')" >vmlinux
}

fetch_debian_kernel() {
	local -A flavours=([6.1]=amd64 [6.12]=6.12-amd64 [rt]=6.12-rt-amd64)

	create_cache_entry "$(get_kernel_dir "$1")" "fetching Debian's $1 kernel" \
		unpack_debian_kernel "${flavours[$1]}"
}

unpack_source() {
	update_index
	unpack_packages linux-source-6.12
	mv usr/src/linux-source-6.12.tar.xz linux.tar.xz
	rm -r usr
	tar -xf linux.tar.xz --no-same-owner --transform 's|.*/||' --occurrence \
		linux-source-6.12/tools/testing/selftests/{kselftest.h,kselftest_harness.h} \
		linux-source-6.12/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
}

build_kernel() {
	local make=(make -s -C linux "-j$(nproc)" CC=gcc-12 HOSTCC=gcc-12 KCSAN_SANITIZE=n) ignored

	mkdir linux
	tar -xf "$cache/source/linux.tar.xz" --no-same-owner -C linux --strip-components=1
	print_kernel_options "$1" >options
	"${make[@]}" allnoconfig KCONFIG_ALLCONFIG="$PWD/options"
	if ignored=$(grep -vxFf linux/.config options); then
		die "Kconfig ignored these options of the $1 kernel: $ignored"
	fi
	"${make[@]}" vmlinux modules
	"${make[@]}" run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $PWD/build"
	"${make[@]}" modules_install INSTALL_MOD_PATH="$PWD"
	mv linux/vmlinux .
	mv linux/.config build/
	mv linux/include/config/kernel.release release
	rm -r linux
}
