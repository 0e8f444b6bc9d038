// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <linux/filter.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <dds/version.h>

#include "cli/report.h"
#include "command.h"
#include "discovery_range.h"
#include "util/buffer.h"
#include "util/text.h"

#define HOST_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]%"
#define WHITESPACE " \t\r\n"
/* The last participant whose ports are in its domain's range, and below 65536 in the last domain. */
#define MAX_PARTICIPANT_INDEX 119
#define MAX_PARTICIPANT_INDEX_IN_LAST_DOMAIN 62

#if DDS_VERSION_MAJOR
/*
 * By default, Cyclone 11 ignores announcements to 127.0.0.1 if it has selected another interface,
 * and stops contacting a peer that has not answered within 30 s.
 */
#define VERSION_SETTINGS                                                      \
	"<Internal><ExtendedPacketInfo>false</ExtendedPacketInfo></Internal>" \
	"<Discovery><InitialLocatorPruneDelay>inf</InitialLocatorPruneDelay></Discovery>"
#else
#define VERSION_SETTINGS ""
#endif

enum range {
	RANGE_SUBNET,
	RANGE_LOCALHOST,
	RANGE_OFF,
	RANGE_SYSTEM_DEFAULT,
	RANGE_LOOPBACK_ONLY,
};

static const char *const range_names[] = { "SUBNET", "LOCALHOST", "OFF", "SYSTEM_DEFAULT" };

static enum range range;
static struct buffer peer_elements;

static const char *get_variable(const char *name)
{
	return getenv(name) ?: "";
}

static int parse_range(const char *text)
{
	if (!*text)
		return 0;
	for (range = 0; range < ARRAY_SIZE(range_names); range++)
		if (!strcmp(text, range_names[range]))
			return 0;
	return report_usage_error(
		"ROS_AUTOMATIC_DISCOVERY_RANGE: '%s' is not SUBNET, LOCALHOST, OFF or SYSTEM_DEFAULT",
		text);
}

static void add_peer(const char *address, size_t length)
{
	buffer_add_string(&peer_elements, "<Peer address=\"");
	buffer_add(&peer_elements, address, length);
	buffer_add_string(&peer_elements, "\"/>");
}

static int parse_peers(const char *text)
{
	for (const char *next = text; *(next += strspn(next, WHITESPACE ";"));) {
		size_t length = strspn(next, HOST_NAME_CHARACTERS);

		add_peer(next, length);
		next += length + strspn(next + length, WHITESPACE);
		if (*next && *next != ';')
			return report_usage_error(
				"ROS_STATIC_PEERS: '%s' is not a list of hosts separated by ';'",
				text);
	}
	return 0;
}

int discovery_range_init(void)
{
	const char *localhost_only = get_variable("ROS_LOCALHOST_ONLY");
	const char *peers = get_variable("ROS_STATIC_PEERS");
	int status = 0;

	if (*localhost_only && strcmp(localhost_only, "0") != 0 && strcmp(localhost_only, "1") != 0)
		return report_usage_error("ROS_LOCALHOST_ONLY: '%s' is not 0 or 1", localhost_only);
	if (*localhost_only == '1')
		range = RANGE_LOOPBACK_ONLY;
	else
		status = parse_range(get_variable("ROS_AUTOMATIC_DISCOVERY_RANGE"));
	if (status)
		return status;

	if (range == RANGE_LOCALHOST || range == RANGE_LOOPBACK_ONLY)
		add_peer("localhost", strlen("localhost"));
	if (range == RANGE_SUBNET || range == RANGE_LOCALHOST)
		return parse_peers(peers);
	if (*peers)
		report_notice("ROS_STATIC_PEERS is ignored, as in ROS 2, because %s%s",
			      range == RANGE_LOOPBACK_ONLY ? "ROS_LOCALHOST_ONLY=" :
							     "ROS_AUTOMATIC_DISCOVERY_RANGE=",
			      range == RANGE_LOOPBACK_ONLY ? "1" : range_names[range]);
	return 0;
}

bool discovery_range_is_loopback_only(void)
{
	return range == RANGE_LOOPBACK_ONLY;
}

const char *discovery_range_get_description(void)
{
	switch (range) {
	case RANGE_LOCALHOST:
		return " (ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST)";
	case RANGE_OFF:
		return " (ROS_AUTOMATIC_DISCOVERY_RANGE=OFF, so no peer will be found)";
	case RANGE_LOOPBACK_ONLY:
		return " (ROS_LOCALHOST_ONLY=1)";
	default:
		return "";
	}
}

char *discovery_range_format_config(bool adds_loopback)
{
	static const char no_multicast[] = "<AllowMulticast>false</AllowMulticast>";
	static const char both_interfaces[] =
		"<Interfaces><NetworkInterface autodetermine=\"true\"/>"
		"<NetworkInterface address=\"127.0.0.1\"/></Interfaces>";

	if (range == RANGE_SYSTEM_DEFAULT)
		return text_format("%s", "");
	/* A participant ignores those that have another tag. */
	if (range == RANGE_OFF)
		return text_format(
			"<CycloneDDS><Domain id=\"any\"><General>%s</General><Discovery>"
			"<Tag>topicdev_discovery_off_%d</Tag></Discovery></Domain></CycloneDDS>",
			no_multicast, getpid());
	/* Peers that use no multicast find a participant only on the ports of its index. */
	return text_format(
		"<CycloneDDS><Domain id=\"any\"><General>%s%s</General><Discovery>"
		"<ParticipantIndex>auto</ParticipantIndex>"
		"<MaxAutoParticipantIndex>%d</MaxAutoParticipantIndex>"
		"<Peers>%.*s</Peers></Discovery></Domain></CycloneDDS>,"
		"<CycloneDDS><Domain id=\"any\">" VERSION_SETTINGS "</Domain></CycloneDDS>",
		range == RANGE_SUBNET ? "" : no_multicast, adds_loopback ? both_interfaces : "",
		dds_options.domain == BRIDGE_DOMAIN_MAX ? MAX_PARTICIPANT_INDEX_IN_LAST_DOMAIN :
							  MAX_PARTICIPANT_INDEX,
		(int)peer_elements.size, (const char *)peer_elements.data ?: "");
}

static bool is_ip_socket(int fd)
{
	socklen_t size = sizeof(int);
	int family;

	return !getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) &&
	       (family == AF_INET || family == AF_INET6);
}

/*
 * With ROS_LOCALHOST_ONLY, Humble's nodes use the loopback address, and Jazzy's use the default
 * interface's. The bridge needs both addresses to reach both kinds, and Cyclone binds its sockets to
 * every address. All traffic within a host passes through the loopback device, whatever its address.
 */
bool discovery_range_filter_sockets(void)
{
	static struct sock_filter instructions[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_HATYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog program = { ARRAY_SIZE(instructions), instructions };
	struct dirent *entry;
	bool succeeded;
	DIR *directory;

	if (range != RANGE_LOOPBACK_ONLY)
		return true;
	directory = opendir("/proc/self/fd");
	succeeded = directory;
	while (succeeded && (entry = readdir(directory))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && is_ip_socket(fd))
			succeeded = !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program,
						sizeof(program));
	}
	if (!succeeded)
		report_errno("apply ROS_LOCALHOST_ONLY to the DDS sockets");
	if (directory)
		closedir(directory);
	return succeeded;
}
