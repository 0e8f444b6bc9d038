/* SPDX-License-Identifier: MIT */
#ifndef MCAP_WARNING_H
#define MCAP_WARNING_H

/* Receives a problem that does not stop the operation. @message is valid only during the call. */
typedef void (*mcap_warning_handler)(const char *message);

#endif
