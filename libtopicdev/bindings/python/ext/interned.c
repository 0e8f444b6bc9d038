// SPDX-License-Identifier: MIT
#include "interned.h"

struct interned_names interned;

#define INTERN(name) (interned.name = PyUnicode_InternFromString(#name))

int intern_names(void)
{
	if (INTERN(_decode) && INTERN(_hash) && INTERN(_layout) && INTERN(_size) && INTERN(array) &&
	    INTERN(default_bytes) && INTERN(pack) && INTERN(read) && INTERN(release))
		return 0;
	return -1;
}
