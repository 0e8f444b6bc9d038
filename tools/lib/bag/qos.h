/* SPDX-License-Identifier: MIT */
/* Private to this library: rosbag2's text form of QoS profiles. */
#ifndef BAG_QOS_H
#define BAG_QOS_H

#include "mcap/bytes.h"

/*
 * Like put_prefixed(), but replaces each policy name in @profiles with its number. rosbag2 parses
 * names only in a bag of version 9 or later, and a copy does not keep the version of its input.
 */
void bag_put_numeric_qos(struct buffer *output, struct span profiles);

#endif
