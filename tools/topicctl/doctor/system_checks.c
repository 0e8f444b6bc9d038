// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "findings.h"
#include "listing/format.h"
#include "listing/topic_list.h"
#include "shell_quote.h"
#include "system_checks.h"

#define MODULE_NAME "topicdev"
#define MODULE_SYSFS_PATH "/sys/module/" MODULE_NAME
#define MODINFO_PATH "/sbin/modinfo"
#define DEVICE_GROUP "topic"
#define REBUILD_COMMAND "sudo apt install linux-headers-$(uname -r) && sudo dkms autoinstall"
#define RELOAD_COMMAND "sudo modprobe -r " MODULE_NAME " && sudo modprobe " MODULE_NAME
#define ENROL_KEY_COMMAND "sudo mokutil --import /var/lib/dkms/mok.pub"
#define QUOTA_WARNING_FRACTION 0.9

struct line {
	char text[256];
};

/* Closes @file. Returns an empty line if @file is NULL or empty. */
static struct line read_first_line(FILE *file)
{
	struct line line = {};

	if (!file)
		return line;
	if (fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	fclose(file);
	return line;
}

static struct line read_setting(const char *path)
{
	return read_first_line(fopen(path, "re"));
}

/* modinfo uses the same search path as modprobe, and supports every compression format. */
static struct line get_module_field(const char *module_path, const char *field)
{
	const char *const argv[] = {
		MODINFO_PATH, "--field", field, "--", module_path ?: MODULE_NAME, NULL
	};
	posix_spawn_file_actions_t actions;
	struct line line;
	int pipe_fds[2], err;
	pid_t child;

	if (pipe2(pipe_fds, O_CLOEXEC))
		exit(report_errno("create a pipe"));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pipe_fds[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawn(&child, MODINFO_PATH, &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(pipe_fds[1]);
	line = read_first_line(fdopen(pipe_fds[0], "r"));
	if (!err)
		waitpid(child, NULL, 0);
	return line;
}

static bool is_signature_required(void)
{
	struct line lockdown = read_setting("/sys/kernel/security/lockdown");

	return read_setting("/sys/module/module/parameters/sig_enforce").text[0] == 'Y' ||
	       (lockdown.text[0] && !strstr(lockdown.text, "[none]"));
}

static void check_signature(const char *module_path)
{
	struct line signer = get_module_field(module_path, "signer");

	if (!is_signature_required())
		return;
	if (!signer.text[0]) {
		add_finding(
			VERDICT_PROBLEM, "module-unsigned",
			"The module is not signed, and this kernel loads only signed modules (Secure Boot).");
		add_fix("sudo dpkg-reconfigure " MODULE_NAME "-dkms && " ENROL_KEY_COMMAND
			"  # then reboot and enrol the key");
	} else {
		add_finding(
			VERDICT_NOTE, "module-key",
			"This kernel loads only modules whose key it trusts. If loading fails with \"Key was rejected\", the key '%s' is not enrolled.",
			signer.text);
		add_fix(ENROL_KEY_COMMAND "  # then reboot and enrol the key");
	}
}

static void check_unloaded_module(const char *module_path)
{
	struct line module_release = get_module_field(module_path, "vermagic");
	struct utsname kernel;
	char *quoted;

	uname(&kernel);
	module_release.text[strcspn(module_release.text, " ")] = '\0';
	if (!module_release.text[0] && module_path) {
		add_finding(VERDICT_PROBLEM, "module-missing", "%s is not a kernel module.",
			    module_path);
		add_fix("make module");
	} else if (!module_release.text[0]) {
		add_finding(VERDICT_PROBLEM, "module-missing",
			    "The " MODULE_NAME " module is not installed for this kernel, %s.",
			    kernel.release);
		add_fix(REBUILD_COMMAND "  # with the " MODULE_NAME "-dkms package installed");
	} else if (strcmp(module_release.text, kernel.release) != 0) {
		add_finding(VERDICT_PROBLEM, "module-mismatch",
			    "The module was built for kernel %s, but the running kernel is %s.",
			    module_release.text, kernel.release);
		/* DKMS rebuilds only the installed module. */
		add_fix("%s", module_path ? "make module  # in the source tree, for this kernel" :
					    REBUILD_COMMAND);
	} else if (read_setting("/proc/sys/kernel/modules_disabled").text[0] == '1') {
		add_finding(
			VERDICT_PROBLEM, "modules-disabled",
			"The module is not loaded, and module loading is disabled until the next reboot.");
		add_fix("echo " MODULE_NAME " | sudo tee /etc/modules-load.d/" MODULE_NAME
			".conf  # then reboot");
	} else {
		check_signature(module_path);
		quoted = quote_for_shell(module_path ?: MODULE_NAME);
		add_finding(VERDICT_PROBLEM, "module-not-loaded",
			    "The module is installed but not loaded.");
		add_fix("sudo %s %s", module_path ? "insmod" : "modprobe", quoted);
		free(quoted);
	}
}

static void report_missing_device(void)
{
	struct line device_numbers = read_setting("/sys/class/misc/topic/dev");

	*strchrnul(device_numbers.text, ':') = device_numbers.text[0] ? ' ' : '\0';
	add_finding(VERDICT_PROBLEM, "device-missing",
		    "The module is loaded, but " DEVICE_PATH
		    " is missing or stale. A container needs --device " DEVICE_PATH ".");
	add_fix("sudo rm -f " DEVICE_PATH " && sudo mknod -m 660 " DEVICE_PATH
		" c %s && sudo chgrp " DEVICE_GROUP " " DEVICE_PATH,
		device_numbers.text);
}

static bool is_group_member(const struct group *group, const char *user)
{
	for (char *const *member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

static void check_permissions(void)
{
	struct short_text user = format_user(geteuid());
	const struct group *group = getgrnam(DEVICE_GROUP);
	struct stat device = {};
	char *quoted;

	stat(DEVICE_PATH, &device);
	if (!group || device.st_gid != group->gr_gid || (device.st_mode & 0060) != 0060) {
		add_finding(VERDICT_PROBLEM, "device-mode",
			    DEVICE_PATH " has group %s and mode %04o, not " DEVICE_GROUP
					" and 0660: the udev rule has not been applied.",
			    format_group(device.st_gid).text, device.st_mode & 0777);
		add_fix("sudo groupadd -f -r " DEVICE_GROUP " && sudo chgrp " DEVICE_GROUP
			" " DEVICE_PATH " && sudo chmod 660 " DEVICE_PATH);
	} else if (group_member(group->gr_gid)) {
		add_finding(VERDICT_PROBLEM, "device-denied",
			    "The mode of " DEVICE_PATH
			    " allows this user, so a security module is denying access.");
		add_fix("sudo dmesg | grep -i denied  # shows the profile to change");
	} else if (is_group_member(group, user.text)) {
		add_finding(VERDICT_PROBLEM, "session-group",
			    "User %s was added to the group " DEVICE_GROUP
			    " after this login session started.",
			    user.text);
		add_fix("newgrp " DEVICE_GROUP "  # or log in again");
	} else {
		quoted = quote_for_shell(user.text);
		add_finding(VERDICT_PROBLEM, "user-group",
			    "User %s is not in the group " DEVICE_GROUP
			    ", which has access to " DEVICE_PATH ".",
			    user.text);
		add_fix("sudo usermod -aG " DEVICE_GROUP " %s  # then log in again", quoted);
		free(quoted);
	}
}

static void add_reload_fix(const char *module_path)
{
	char *quoted;

	if (!module_path) {
		add_fix(RELOAD_COMMAND "  # after stopping all programs that use topics");
		return;
	}
	quoted = quote_for_shell(module_path);
	add_fix("sudo rmmod " MODULE_NAME
		" && sudo insmod %s  # after stopping all programs that use topics",
		quoted);
	free(quoted);
}

static void check_loaded_module(const struct topicdev_limits *limits, const char *module_path)
{
	struct line loaded_version = read_setting(MODULE_SYSFS_PATH "/version");
	struct line installed_version = get_module_field(module_path, "version");
	bool quota_nearly_full =
		(double)limits->quota_used > QUOTA_WARNING_FRACTION * (double)limits->quota;

	add_finding(VERDICT_OK, "module",
		    "The module is loaded, with ABI %u, and %s has access to it.",
		    limits->abi_version, format_user(geteuid()).text);
	if (loaded_version.text[0] && installed_version.text[0] &&
	    strcmp(loaded_version.text, installed_version.text) != 0) {
		add_finding(VERDICT_NOTE, "module-stale",
			    "Version %s is loaded, but %s is installed.", loaded_version.text,
			    installed_version.text);
		add_reload_fix(module_path);
	}
	add_finding(quota_nearly_full ? VERDICT_PROBLEM : VERDICT_OK, "quota",
		    "This user's topics use %s of a quota of %s.",
		    format_size((double)limits->quota_used).text,
		    format_size((double)limits->quota).text);
	if (quota_nearly_full)
		add_fix("echo %" PRIu64 " | sudo tee " MODULE_SYSFS_PATH
			"/parameters/quota_mib  # or stop the POOL-HOLDER processes that 'topicctl info TOPIC' lists",
			2 * (limits->quota_used >> 20) + 2);
}

bool check_system(const char *module_path)
{
	struct topicdev_limits limits;
	int err = topicdev_get_limits(&limits);

	if (!err) {
		check_loaded_module(&limits, module_path);
	} else if (access(MODULE_SYSFS_PATH, F_OK)) {
		check_unloaded_module(module_path);
	} else if (err == -ENOENT || err == -ENODEV || err == -ENXIO) {
		report_missing_device();
	} else if (err == -EACCES) {
		check_permissions();
	} else if (err == -EPERM) {
		add_finding(VERDICT_PROBLEM, "device-denied",
			    "This container or service may not open " DEVICE_PATH ".");
		add_fix("docker run --device " DEVICE_PATH
			" ...  # for systemd, DeviceAllow=" DEVICE_PATH);
	} else {
		add_finding(
			VERDICT_PROBLEM, "module-mismatch",
			"The loaded module is not compatible with this library: %s. Install the same version of both first.",
			topicdev_last_error());
		add_reload_fix(module_path);
	}
	return !err;
}
