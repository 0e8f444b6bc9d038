// SPDX-License-Identifier: GPL-2.0
/* The module's parameters. */
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "params.h"

static unsigned int max_size = SZ_64M;
module_param(max_size, uint, 0644);
MODULE_PARM_DESC(max_size, "Largest message in bytes (default 64 MiB, at most 1 GiB)");

static unsigned int max_depth = SZ_256K;
module_param(max_depth, uint, 0644);
MODULE_PARM_DESC(max_depth, "Deepest queue (default 262144, at most 4194304)");

static unsigned int max_history = SZ_4K;
module_param(max_history, uint, 0644);
MODULE_PARM_DESC(max_history, "Longest history (default 4096, at most 65536)");

static unsigned int max_topics = SZ_16K;
module_param(max_topics, uint, 0644);
MODULE_PARM_DESC(max_topics, "Topics that one user may own (default 16384)");

static unsigned int max_endpoints = SZ_2K;
module_param(max_endpoints, uint, 0644);
MODULE_PARM_DESC(max_endpoints,
		 "Publishers, and subscribers, of one topic (default 2048, at most 16384)");

static unsigned int max_watches = 256;
module_param(max_watches, uint, 0644);
MODULE_PARM_DESC(max_watches, "Watches and listeners of one user (default 256)");

static unsigned int quota_mib;
module_param(quota_mib, uint, 0644);
MODULE_PARM_DESC(quota_mib, "Memory for each user in MiB (default half of RAM)");

u64 topic_get_quota(void)
{
	return (u64)READ_ONCE(quota_mib) << 20;
}

/* The caps keep the ABI's offsets and counters from overflowing. */
struct topic_limits topic_get_limits(void)
{
	return (struct topic_limits){
		.abi_version = TOPIC_ABI_VERSION,
		.max_size = min_t(u32, READ_ONCE(max_size), 1U << TOPIC_MAX_SIZE_SHIFT),
		.max_depth = min_t(u32, READ_ONCE(max_depth), SZ_4M),
		.max_history = min_t(u32, READ_ONCE(max_history), SZ_64K),
		.max_topics = READ_ONCE(max_topics),
		.max_endpoints = min_t(u32, READ_ONCE(max_endpoints), SZ_16K),
		.max_watches = READ_ONCE(max_watches),
		.quota = topic_get_quota(),
	};
}

void __init topic_params_init(void)
{
	if (!quota_mib)
		quota_mib = totalram_pages() / 2 >> (20 - PAGE_SHIFT);
}
