/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CONTRACT_H
#define TOPIC_CONTRACT_H

#include <linux/topic.h>

#include "caller.h"

#define TOPIC_TYPE_FIELDS \
	((TOPIC_FIELD_MAX_SIZE - 1) | TOPIC_FIELD_LAYOUT_HASH | TOPIC_FIELD_SERVICE)
#define TOPIC_ALL_FIELDS ((2 * TOPIC_FIELD_LAYOUT_HASH - 1) | TOPIC_FIELD_SERVICE)

/* Inside the module, a contract's owner and group are those of the initial user namespace. */
int topic_check_request(struct topic_address *address, struct topic_label *label,
			struct topic_contract *contract, const struct topic_caller *caller);
void topic_contract_export(struct topic_contract *to, const struct topic_contract *from);

int topic_contract_complete(struct topic_contract *contract, const struct topic_caller *caller);
void topic_contract_copy_permissions(struct topic_contract *to, const struct topic_contract *from);
u32 topic_contract_find_conflict(const struct topic_contract *required,
				 const struct topic_contract *actual);
bool topic_contract_permits(const struct topic_contract *contract,
			    const struct topic_caller *caller, int access);
bool topic_contract_is_owned_by(const struct topic_contract *contract,
				const struct topic_caller *caller);

#endif
