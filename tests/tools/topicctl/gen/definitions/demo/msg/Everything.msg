# SPDX-License-Identifier: MIT
bool flag true
int8 i8 -128
uint8 u8 255
int16 i16
uint16 u16
int32 i32 -7
uint32 u32
int64 i64 -9223372036854775808
uint64 u64
float32 f32 0.1
float64 f64 1
string text
string<=5 short_text "a\"b"
bool[3] flag_array [true, false, true]
bool[] flags
float64[] reals [1.5, -2]
uint8[] data
float64[2] real_array
int16[<=3] bounded
string[] texts ["x", ""]
string<=4[2] text_array
Nothing nothing
Nothing[] nothings
Point point
Point[2] point_array
Label[] labels
