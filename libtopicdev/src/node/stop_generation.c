// SPDX-License-Identifier: MIT
#include "stop_generation.h"

atomic_uint td_stop_generation;
