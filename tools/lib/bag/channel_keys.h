/* SPDX-License-Identifier: MIT */
/* The keys that rosbag2 stores in the metadata of an MCAP channel. */
#ifndef BAG_CHANNEL_KEYS_H
#define BAG_CHANNEL_KEYS_H

#define BAG_QOS_KEY "offered_qos_profiles"
#define BAG_TYPE_HASH_KEY "topic_type_hash"

#endif
