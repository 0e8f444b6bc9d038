// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <libwebsockets.h>
#include <sys/param.h>

#include "access.h"
#include "cli/clock.h"
#include "cli/report.h"
#include "command.h"
#include "handshake.h"
#include "util/text.h"
#include "util/units.h"

/* Viewers reconnect every few seconds, and a web page can do so without a pause. */
#define REPORT_BURST 20
#define REPORT_INTERVAL_NS (10 * NS_PER_SECOND)

static bool is_report_allowed(void)
{
	static int64_t busy_until_ns;
	int64_t now_ns = get_monotonic_ns();

	if (busy_until_ns - now_ns > REPORT_BURST * REPORT_INTERVAL_NS)
		return false;
	busy_until_ns = MAX(busy_until_ns, now_ns) + REPORT_INTERVAL_NS;
	return true;
}

/* Frees @cause. The response omits it, because libwebsockets does not escape the HTML body. */
static bool refuse_upgrade(struct lws *socket, unsigned int status, char *cause)
{
	if (is_report_allowed())
		report_notice("refused a connection: %s", cause);
	free(cause);
	lws_return_http_status(socket, status, "See the output of topicctl bridge foxglove.");
	return false;
}

/* Returns an empty string if the header is absent. The result is valid until the next call. */
static const char *get_header(struct lws *socket, enum lws_token_indexes header)
{
	static char value[2 * MAX_HEADER_SIZE];

	return lws_hdr_copy(socket, value, sizeof(value), header) < 0 ? "(too long)" : value;
}

void handshake_refuse_http(struct lws *socket)
{
	lws_return_http_status(
		socket, HTTP_STATUS_BAD_REQUEST,
		"Open this address as a Foxglove WebSocket in Foxglove or Lichtblick.");
}

bool handshake_check_upgrade(struct lws *socket, const char *protocol, size_t viewer_count)
{
	const char *value;

	if (strcasecmp(protocol, "websocket") != 0) {
		handshake_refuse_http(socket);
		return false;
	}
	value = get_header(socket, WSI_TOKEN_HOST);
	if (!is_host_allowed(value, &foxglove_options.allowed_hosts))
		return refuse_upgrade(
			socket, HTTP_STATUS_FORBIDDEN,
			text_format("the host '%.256s' is not allowed; see --allow-host", value));
	/* Browsers always send an origin. Other clients could send any, so they need none. */
	value = get_header(socket, WSI_TOKEN_ORIGIN);
	if (*value && !is_origin_allowed(value, &foxglove_options.allowed_origins))
		return refuse_upgrade(
			socket, HTTP_STATUS_FORBIDDEN,
			text_format("the origin '%.256s' is not allowed; see --allow-origin",
				    value));
	value = get_header(socket, WSI_TOKEN_PROTOCOL);
	if (!strstr(value, SDK_SUBPROTOCOL) && !strstr(value, WEBSOCKET_SUBPROTOCOL))
		return refuse_upgrade(socket, HTTP_STATUS_BAD_REQUEST,
				      text_format("the subprotocol is '%.256s', expected %s or %s",
						  value, SDK_SUBPROTOCOL, WEBSOCKET_SUBPROTOCOL));
	if (viewer_count >= foxglove_options.max_viewers)
		return refuse_upgrade(socket, HTTP_STATUS_SERVICE_UNAVAILABLE,
				      text_format("the limit of %" PRIu64
						  " viewers is reached; see --max-viewers",
						  foxglove_options.max_viewers));
	return true;
}
