/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_PROTOBUF_ENCODE_HPP
#define TOOLS_CODEC_PROTOBUF_ENCODE_HPP

#include <string_view>

#include <google/protobuf/message.h>

#include <json.h>

/* The name "pb" is taken by libprotobuf. */
namespace proto = google::protobuf;

/* Fills the empty @message from @json, which was parsed from @text. Returns 0 or -EINVAL. */
int protobuf_fill_message(proto::Message &message, json_object *json, std::string_view text);

#endif
