/* SPDX-License-Identifier: MIT */
/* Converts a topic's contract to and from an MCAP channel. docs/recording.md lists the keys. */
#ifndef TOPICCTL_CONTRACT_H
#define TOPICCTL_CONTRACT_H

#include <topicdev/publisher.h>
#include <topicdev/schema.h>

#include "mcap/writer.h"

#define CONTRACT_KEY(name) "topicdev." name
#define CONTRACT_UNTYPED_ENCODING "raw"

/* A channel has the lowest format version that plays it correctly. New keys alone need none. */
#define CONTRACT_FORMAT_BASE 1
#define CONTRACT_FORMAT_CONVERTED 2 /* the stored times, name or payloads are not the original */
#define CONTRACT_FORMAT_LATEST CONTRACT_FORMAT_CONVERTED

/* The cause for which contract_lacks_definition() is true. Its argument is the type's name. */
#define MISSING_DEFINITION_FORMAT \
	"the file has no definition of %s, and no matching one was found in AMENT_PREFIX_PATH"

/* The contract with which to play a channel. For another tool's channel, it is inferred. */
struct contract {
	struct topicdev_type type;
	struct topicdev_publisher_options options; /* options.type is not set */
	struct topicdev_schema
		*struct_schema; /* if set, convert payloads from CDR to this struct */
	bool has_clock_offset;
	int64_t clock_offset_ns; /* the stored publish time minus the source time */
	bool from_topicctl; /* the channel's metadata contains the contract */
	char *strings[3]; /* owns the strings of @type that are not borrowed from the channel */
};

/* The properties by which the channels of one topic differ. */
struct channel_variant {
	/* The topic's parsed schema for a CDR channel, or NULL to keep the topic's encoding. */
	const struct topicdev_schema *schema;
	bool is_fallback; /* for the messages that violate the topic's type */
	unsigned int publisher_index;
	bool has_clock_offset;
	int64_t clock_offset_ns; /* added to source times to convert them to Unix time */
};

/* A channel together with the memory that it refers to. It must not be moved. */
struct contract_channel {
	struct mcap_channel channel;
	struct mcap_schema schema;
	struct buffer metadata;
	char *strings[3];
};

/* Returns the parsed .msg schema of a CDR or plain-struct type, or NULL. The caller frees it. */
struct topicdev_schema *contract_parse_schema(const struct topicdev_type *type);

/* Returns @schema in the normalized form that other tools parse. The result borrows from it. */
struct mcap_schema contract_describe_schema(const struct topicdev_schema *schema);

/* Returns @name, escaped unless it is valid UTF-8 as MCAP requires. The caller frees it. */
char *contract_escape_name(const char *name);

/* Builds the channel that stores @topic in its own encoding. @result borrows from both. */
void contract_build_channel(struct contract_channel *result, const struct topicdev_topic *topic,
			    const struct channel_variant *variant);
void contract_channel_free(struct contract_channel *channel);

/* Appends the ROS 2 QoS profile of a topic that keeps @history messages to a channel's @map. */
void contract_put_qos(struct buffer *map, uint32_t history);

/* Returns whether the channel's metadata contains a contract, so that topicctl recorded it. */
bool contract_is_stored(const struct mcap_channel *channel);

/* Returns whether a CDR channel has only the name of its type. */
bool contract_lacks_definition(const struct mcap_channel *channel);

/* Returns NULL or an error message. Free @contract in both cases. It borrows from @channel. */
const char *contract_read(struct contract *contract, const struct mcap_channel *channel);
void contract_free(struct contract *contract);

/* Returns the source time with which to play @message, or 0 for none. */
uint64_t contract_get_source_time(const struct contract *contract,
				  const struct mcap_message *message);

bool contract_has_same_clock(const struct contract *a, const struct contract *b);
bool contract_has_same_type(const struct contract *a, const struct contract *b);
bool contract_has_same_options(const struct contract *a, const struct contract *b);

/* Returns the type of the payloads that a cursor returns. The result borrows from @channel. */
struct topicdev_type contract_get_stored_type(const struct mcap_channel *channel);

/* Returns the type name that the publisher gave, or else the schema name. */
struct span contract_get_type_name(const struct mcap_channel *channel);

/* Returns the number of messages that the channel's topic keeps for late subscribers. */
uint32_t contract_get_history(const struct mcap_channel *channel);

/* Returns a string that identifies the channel's topic and publisher. The caller frees it. */
char *contract_format_latch_key(const struct mcap_channel *channel);

#endif
