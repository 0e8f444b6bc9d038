// SPDX-License-Identifier: MIT
#include "dispatch_stack.h"

__thread const struct td_dispatch_frame *td_dispatch_stack;
