// SPDX-License-Identifier: GPL-2.0
/* Contracts: what is valid, the defaults, permissions, and where two differ. */
#include <linux/fs.h>
#include <linux/sizes.h>
#include <linux/user_namespace.h>

#include "abi.h"
#include "contract.h"
#include "params.h"
#include "pool.h"

#define FIELD(name) offsetof(struct topic_contract, name), sizeof_field(struct topic_contract, name)

/* In the order in which conflicts are reported. */
static const struct field {
	u32 bit;
	u16 offset;
	u16 size;
} fields[] = {
	{ TOPIC_FIELD_SERVICE, FIELD(service) },
	{ TOPIC_FIELD_TYPE, FIELD(type) },
	{ TOPIC_FIELD_ENCODING, FIELD(encoding) },
	{ TOPIC_FIELD_FIXED_SIZE, FIELD(fixed_size) },
	{ TOPIC_FIELD_ALIGNMENT, FIELD(alignment) },
	{ TOPIC_FIELD_TYPE_HASH, FIELD(type_hash) },
	{ TOPIC_FIELD_LAYOUT_HASH, FIELD(layout_hash) },
	{ TOPIC_FIELD_MAX_SIZE, FIELD(max_size) },
	{ TOPIC_FIELD_MULTI_PUBLISHER, FIELD(multi_publisher) },
	{ TOPIC_FIELD_BLOCKING, FIELD(blocking) },
	{ TOPIC_FIELD_HISTORY, FIELD(history) },
	{ TOPIC_FIELD_LOANS, FIELD(loans) },
	{ TOPIC_FIELD_CEILING, FIELD(ceiling) },
	{ TOPIC_FIELD_OWNER, FIELD(owner) },
	{ TOPIC_FIELD_GROUP, FIELD(group) },
	{ TOPIC_FIELD_MODE, FIELD(mode) },
	{ TOPIC_FIELD_CLOCK, FIELD(clock) },
	{ TOPIC_FIELD_ALTERNATE_HASH, FIELD(alternate_hash) },
};

static bool is_well_formed(const struct topic_contract *contract)
{
	const struct field *field;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (!(contract->fields & field->bit) &&
		    memchr_inv((const u8 *)contract + field->offset, 0, field->size))
			return false;
	if (contract->fixed_size && contract->fields & TOPIC_FIELD_MAX_SIZE &&
	    contract->max_size != contract->fixed_size)
		return false;
	if (contract->fields & TOPIC_FIELD_CLOCK &&
	    (contract->clock < TOPIC_CLOCK_UNIX || contract->clock > TOPIC_CLOCK_DEVICE))
		return false;
	if (contract->alignment && !is_power_of_2(contract->alignment))
		return false;
	if (contract->service &&
	    (contract->service > 1 || contract->fixed_size || contract->alignment ||
	     contract->blocking || contract->history || contract->ceiling))
		return false;
	return !(contract->fields & ~(TOPIC_ALL_FIELDS | TOPIC_FIELD_ALTERNATE_HASH)) &&
	       topic_is_zero(contract->reserved) && contract->multi_publisher <= 1 &&
	       contract->blocking <= 1 && !(contract->mode & ~0777);
}

static int import_contract(struct topic_contract *contract, const struct topic_caller *caller)
{
	struct user_namespace *ns = caller->cred->user_ns;
	struct topic_limits limits = topic_get_limits();

	if (topic_check_string(contract->type, sizeof(contract->type)) ||
	    topic_check_string(contract->encoding, sizeof(contract->encoding)))
		return -ENAMETOOLONG;
	if (!is_well_formed(contract))
		return -EINVAL;
	if (contract->fixed_size > limits.max_size || contract->max_size > limits.max_size ||
	    contract->history > limits.max_history || contract->loans > TOPIC_MAX_LOANS ||
	    contract->alignment > TOPIC_MAX_ALIGNMENT)
		return -ERANGE;

	/* These zeros leave the choice to complete_sizes(), so they must not conflict with it. */
	if (!contract->loans)
		contract->fields &= ~TOPIC_FIELD_LOANS;
	if (!contract->max_size && contract->ceiling)
		contract->fields &= ~TOPIC_FIELD_MAX_SIZE;

	if (contract->fields & TOPIC_FIELD_OWNER)
		contract->owner = __kuid_val(make_kuid(ns, contract->owner));
	if (contract->fields & TOPIC_FIELD_GROUP)
		contract->group = __kgid_val(make_kgid(ns, contract->group));
	if (!uid_valid(KUIDT_INIT(contract->owner)) || !gid_valid(KGIDT_INIT(contract->group)))
		return -EINVAL;
	return 0;
}

/* Converts the ids to the current user namespace. @to may be @from. */
void topic_contract_export(struct topic_contract *to, const struct topic_contract *from)
{
	*to = *from;
	if (from->fields & TOPIC_FIELD_OWNER)
		to->owner = from_kuid_munged(current_user_ns(), KUIDT_INIT(from->owner));
	if (from->fields & TOPIC_FIELD_GROUP)
		to->group = from_kgid_munged(current_user_ns(), KGIDT_INIT(from->group));
}

/* Chooses a size and a number of loans that leave most of a ceiling to subscribers. */
static void complete_sizes(struct topic_contract *contract)
{
	u64 loan_count = U32_MAX;

	if (contract->fixed_size)
		contract->max_size = contract->fixed_size;
	if (contract->ceiling) {
		if (!contract->max_size) {
			u64 size = div_u64(contract->ceiling, 32 + 2 * contract->history);

			size = max_t(u64, round_down(size, SZ_4K), SZ_4K);
			contract->max_size = min_t(u64, size, topic_get_limits().max_size);
		}
		loan_count = div_u64(contract->ceiling, topic_get_loan_size(contract->max_size));
	}
	if (!contract->loans)
		contract->loans = clamp_t(u64, loan_count / 4, 1, TOPIC_DEFAULT_LOANS);
}

/* Turns what a creator asked for into the contract of a new topic. */
int topic_contract_complete(struct topic_contract *contract, const struct topic_caller *caller)
{
	if (!(contract->fields & TOPIC_FIELD_OWNER))
		contract->owner = __kuid_val(caller->cred->fsuid);
	if (!(contract->fields & TOPIC_FIELD_GROUP))
		contract->group = __kgid_val(caller->cred->fsgid);
	if (!(contract->fields & TOPIC_FIELD_MODE))
		contract->mode =
			contract->service ? TOPIC_DEFAULT_SERVICE_MODE : TOPIC_DEFAULT_MODE;
	if (!(contract->fields & TOPIC_FIELD_CLOCK))
		contract->clock = TOPIC_CLOCK_UNIX;
	complete_sizes(contract);
	contract->alternate_hash = 0;
	contract->fields = TOPIC_ALL_FIELDS;

	if (caller->overrides_owner || (topic_caller_is_user(caller, contract->owner) &&
					topic_caller_is_in_group(caller, contract->group)))
		return 0;
	return -EPERM;
}

/* Makes the zeroed @to a request for the kind, the owner, the group and the mode of @from. */
void topic_contract_copy_permissions(struct topic_contract *to, const struct topic_contract *from)
{
	to->fields = TOPIC_FIELD_SERVICE | TOPIC_FIELD_OWNER | TOPIC_FIELD_GROUP | TOPIC_FIELD_MODE;
	to->service = from->service;
	to->owner = from->owner;
	to->group = from->group;
	to->mode = from->mode;
}

static u32 get_compared_fields(const struct topic_contract *required,
			       const struct topic_contract *actual)
{
	u32 compared = required->fields & TOPIC_ALL_FIELDS;

	if (!actual->layout_hash)
		compared &= ~TOPIC_FIELD_LAYOUT_HASH;
	if (required->alternate_hash && required->alternate_hash == actual->type_hash)
		compared &= ~TOPIC_TYPE_FIELDS | TOPIC_FIELD_TYPE;
	return compared | TOPIC_FIELD_SERVICE;
}

/* Returns the first field that @required sets and @actual does not match, or 0. */
u32 topic_contract_find_conflict(const struct topic_contract *required,
				 const struct topic_contract *actual)
{
	u32 compared = get_compared_fields(required, actual);
	const struct field *field;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (compared & field->bit &&
		    memcmp((const u8 *)required + field->offset, (const u8 *)actual + field->offset,
			   field->size))
			return field->bit;
	return 0;
}

/* @access is MAY_READ or MAY_WRITE. */
bool topic_contract_permits(const struct topic_contract *contract,
			    const struct topic_caller *caller, int access)
{
	u32 mode = contract->mode;

	if (topic_caller_is_user(caller, contract->owner))
		mode >>= 6;
	else if (topic_caller_is_in_group(caller, contract->group))
		mode >>= 3;
	return mode & access || caller->overrides_mode;
}

bool topic_contract_is_owned_by(const struct topic_contract *contract,
				const struct topic_caller *caller)
{
	return topic_caller_is_user(caller, contract->owner) || caller->overrides_owner;
}

/* Checks what a request to publish and one to subscribe have in common. */
int topic_check_request(struct topic_address *address, struct topic_label *label,
			struct topic_contract *contract, const struct topic_caller *caller)
{
	int ret = topic_check_address(address) ?: topic_check_label(label);

	return ret ?: import_contract(contract, caller);
}
