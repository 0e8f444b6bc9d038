# SPDX-License-Identifier: MIT
# Each name is a keyword, a macro, or a name that the generated code uses.
int8 class 1
int8 class_ 2
string errno
float32[] new
Point[] reader
Label std
int8 topicdev
int8 view
int8 error
int8 items
int8 bound
int8 offset
int8 size_t
int8 st_mtime
int8 defined
int8 demo_point
int8 linux
int8 uint8_t
