/* SPDX-License-Identifier: MIT */
/* Turning the text of a schema or of a file into sections. */
#ifndef TOPICDEV_SRC_SCHEMA_SOURCE_H
#define TOPICDEV_SRC_SCHEMA_SOURCE_H

#include "section.h"

/*
 * Adds the sections of @text, which defines the type @name and must outlive the table. The text is
 * IDL if @is_idl is set or if it starts with a "ros2idl" header. The first call sets the root.
 */
int td_add_source(struct td_section_table *table, const char *name, const char *origin,
		  struct td_span text, bool is_idl);

#endif
