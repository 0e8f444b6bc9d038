/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_IDL_H
#define TOPICDEV_SRC_SCHEMA_IDL_H

#include "section.h"

/* Adds a section for each struct in @text. A struct outside any module is in @default_package. */
int td_add_idl_sections(struct td_section_table *table, const char *default_package,
			const char *origin, struct td_span text);

#endif
