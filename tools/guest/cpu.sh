# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154

# Adds to the arrays qemu and boot, which hold the arguments of QEMU and of the kernel.
select_cpu() {
	# "rep movsb" and AVX are slow under emulation, so the model has neither ERMS nor AVX.
	local model=Nehalem,+rdtscp,+rdrand,+smep,+smap khz

	if [[ $icount ]]; then
		qemu+=(-accel tcg -cpu "$model" -smp 1 -icount 'shift=0,sleep=off')
		boot+=(tsc_early_khz=1000000)
	elif [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		# Without one of those flags, a /dev/kvm cannot run a stock kernel.
		qemu+=(-accel kvm -cpu host -smp "${cpu_count:-2}")
	else
		# The guest reads the host's TSC, and cannot measure its rate while the host is busy.
		khz=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)
		qemu+=(-accel 'tcg,thread=multi' -cpu "$model" -smp "${cpu_count:-2}")
		boot+=("tsc_early_khz=$khz")
		# The kernel patches its code during boot, and a second emulated CPU can miss the
		# change. tools/guest/init brings that CPU online afterwards.
		boot+=(maxcpus=1)
		# Without X86_FEATURE_REP_GOOD, the kernel clears and copies memory with unrolled
		# loops. An --icount guest keeps it, as real CPUs do.
		boot+=(clearcpuid=112)
	fi
}
