/* SPDX-License-Identifier: MIT */
/* The tokens of OMG IDL. */
#ifndef TOPICDEV_SRC_SCHEMA_IDL_LEXER_H
#define TOPICDEV_SRC_SCHEMA_IDL_LEXER_H

#include "lexer.h"

enum td_idl_token_kind {
	TD_IDL_END,
	TD_IDL_NAME, /* a keyword, or an identifier with any "::" qualifiers */
	TD_IDL_NUMBER,
	TD_IDL_STRING, /* with its quotes and escapes */
	TD_IDL_CHARACTER, /* likewise */
	TD_IDL_OTHER, /* one character of punctuation, or of an unterminated literal */
};

struct td_idl_lexer {
	struct td_span input;
	/* The current token. */
	enum td_idl_token_kind kind;
	struct td_span token;
	unsigned int line_number;
};

/* Reads the next token. Skips comments, preprocessor lines and the headers of "ros2idl" text. */
void td_idl_advance(struct td_idl_lexer *lexer);

/* If the current token is @token, advances and returns true. */
bool td_idl_accept(struct td_idl_lexer *lexer, const char *token);

/* Writes the value of a string or character token, at most its size. Returns the output's end. */
char *td_idl_unescape(struct td_span token, char *output);

#endif
