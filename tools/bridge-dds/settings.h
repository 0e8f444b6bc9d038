/* SPDX-License-Identifier: MIT */
/* Validates the options, and applies their patterns to topic names. */
#ifndef BRIDGE_DDS_SETTINGS_H
#define BRIDGE_DDS_SETTINGS_H

#include "command.h"

/* Also reads ROS 2's variables. Returns 0, or an exit status after reporting the error. */
int settings_validate(void);

bool settings_allow_egress(const char *topic);
bool settings_allow_ingress(const char *topic);
bool settings_allow_export(const char *service);
bool settings_allow_import(const char *service);
bool settings_is_best_effort(const char *topic);
bool settings_is_struct(const char *topic);
bool settings_is_latched(const char *topic);

/* Returns the minimum interval between outgoing messages that --rate sets for @topic, or 0. */
int64_t settings_get_rate_interval_ns(const char *topic);

#endif
