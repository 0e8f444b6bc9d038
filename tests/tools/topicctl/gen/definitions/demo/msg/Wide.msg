# SPDX-License-Identifier: MIT
uint8 offset
wstring text "é😀"
wstring<=3 empty
wstring[] texts ["a", ""]
wstring[2] text_array
