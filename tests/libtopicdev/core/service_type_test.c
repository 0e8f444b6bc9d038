// SPDX-License-Identifier: MIT
/* The types of services: contracts, conversion, and checks of payloads. */
#include "service_fixture.h"

#define MSG_TYPE(type_name, type_encoding, text) \
	{ .name = type_name,                     \
	  .encoding = type_encoding,             \
	  .schema = text,                        \
	  .schema_size = sizeof(text) - 1 }

#define REQUEST_TEXT "uint8 flag\nint64 value\n"
#define REPLY_TEXT "int32[30] values\n"

struct request {
	uint8_t flag;
	int64_t value __attribute__((aligned(8)));
};

static const struct topicdev_type request_struct =
	MSG_TYPE("p/srv/Add_Request", "struct", REQUEST_TEXT);
static const struct topicdev_type request_cdr = MSG_TYPE("p/srv/Add_Request", "cdr", REQUEST_TEXT);
static const struct topicdev_type reply_struct =
	MSG_TYPE("p/srv/Add_Response", "struct", REPLY_TEXT);
static const struct topicdev_type reply_cdr = MSG_TYPE("p/srv/Add_Response", "cdr", REPLY_TEXT);
static const struct topicdev_type other_reply =
	MSG_TYPE("p/srv/Add_Response", "cdr", "string text\n");

#define STRUCT_TYPES .request_type = &request_struct, .reply_type = &reply_struct
#define CDR_TYPES .request_type = &request_cdr, .reply_type = &reply_cdr

static const char cdr_request[20] = { 0, 1, 0, 0, 1, [12] = 9 };

TEST(a_tool_recovers_both_types)
{
	const struct topicdev_type protobuf = { .name = "a.Goal",
						.hash = 5,
						.encoding = "protobuf",
						.schema = "x\0y",
						.schema_size = 3 };
	struct topicdev_server *server = create_server(CDR_TYPES);
	struct topicdev_type request, reply;
	struct topicdev_topic *topic;

	ASSERT_OK(topicdev_describe(NULL, _metadata->name, &topic));
	EXPECT_STREQ("p/srv/Add", topic->type.name);
	ASSERT_OK(topicdev_split_service_type(&topic->type, &request, &reply));
	EXPECT_STREQ("struct", request.encoding);
	EXPECT_EQ(sizeof(struct request), request.size);
	EXPECT_STREQ(REPLY_TEXT, reply.schema);
	topicdev_client_close(create_client(.request_type = &request, .reply_type = &reply));
	topic->type.schema_size--;
	ASSERT_ERROR(EINVAL, "invalid",
		     topicdev_split_service_type(&topic->type, &request, &reply));
	free(topic);
	topicdev_server_close(server);

	server = create_server(.request_type = &protobuf);
	ASSERT_OK(topicdev_describe(NULL, _metadata->name, &topic));
	EXPECT_STREQ("a.Goal -> bytes", topic->type.name);
	ASSERT_OK(topicdev_split_service_type(&topic->type, &request, &reply));
	ASSERT_EQ(3, request.schema_size);
	EXPECT_EQ(0, memcmp("x\0y", request.schema, 3));
	EXPECT_STREQ("", reply.encoding);
	topicdev_client_close(create_client(.request_type = &request, .reply_type = &reply));
	free(topic);
	topicdev_server_close(server);
}

TEST(a_refused_client_reports_the_cause_until_a_compatible_server_starts)
{
	struct topicdev_client *client = create_client(CDR_TYPES), *late;
	struct topicdev_server *server;
	const struct topicdev_message *reply;

	start_call(client, cdr_request, sizeof(cdr_request));
	server = create_server(.request_type = &request_cdr, .reply_type = &other_reply);
	ASSERT_ERROR(EPROTOTYPE, "in the reply", receive_error(client));
	ASSERT_ERROR(EPROTOTYPE, "the service's type hash",
		     topicdev_call(client, cdr_request, sizeof(cdr_request), &reply, TIMEOUT_NS));
	ASSERT_ERROR(EPROTOTYPE, "cannot call", topicdev_wait_server(client, TIMEOUT_NS));
	ASSERT_ERROR(EPROTOTYPE, "in the reply",
		     topicdev_client_open(&late, _metadata->name, CLIENT_OPTIONS(CDR_TYPES)));
	topicdev_server_close(server);

	server = create_server(STRUCT_TYPES);
	EXPECT_EQ(1, topicdev_wait_server(client, TIMEOUT_NS));
	start_call(client, cdr_request, sizeof(cdr_request));
	take_request(server);
	close_service(server, client);
}

TEST(a_cdr_client_calls_a_struct_server)
{
	struct topicdev_server *server = create_server(STRUCT_TYPES);
	struct topicdev_client *client = create_client(CDR_TYPES);
	const struct topicdev_request *request;
	const struct topicdev_message *reply;
	int32_t values[30] = { [29] = 4 };
	void *buffer;

	ASSERT_ERROR(EBADMSG, "cannot convert the request", call_number(client, 0, 8));
	ASSERT_OK(topicdev_client_borrow(client, 100, &buffer));
	start_call(client, memcpy(buffer, cdr_request, sizeof(cdr_request)), sizeof(cdr_request));
	request = take_request(server);
	EXPECT_EQ(9, ((const struct request *)request->data)->value);
	ASSERT_EQ(0, topicdev_reply(request, values, sizeof(values)));
	reply = receive_outcome(client).reply;
	ASSERT_EQ(4 + sizeof(values), reply->size);
	EXPECT_EQ(4, ((const int32_t *)reply->data)[30]);
	close_service(server, client);
}

TEST(a_struct_client_calls_a_cdr_server)
{
	struct topicdev_client *client = create_client(STRUCT_TYPES);
	struct topicdev_server *server = create_server(CDR_TYPES);
	const struct topicdev_request *request;
	const struct topicdev_message *reply;
	int32_t cdr_reply[31] = { [30] = 4 };

	memcpy(cdr_reply, cdr_request, 4);
	start_call(client, &(struct request){ 1, 9 }, sizeof(struct request));
	request = take_request(server);
	ASSERT_EQ(sizeof(cdr_request), request->size);
	EXPECT_EQ(0, memcmp(cdr_request, request->data, sizeof(cdr_request)));
	ASSERT_EQ(0, topicdev_reply(request, cdr_reply, sizeof(cdr_reply)));
	reply = receive_outcome(client).reply;
	ASSERT_EQ(120, reply->size);
	EXPECT_EQ(4, ((const int32_t *)reply->data)[29]);
	close_service(server, client);
}

TEST(an_untyped_endpoint_cannot_deliver_a_struct_of_the_wrong_size)
{
	struct topicdev_server *server = create_server(STRUCT_TYPES), *raw_server = create_server();
	struct topicdev_client *client = create_client(STRUCT_TYPES), *raw_client = create_client();
	const struct topicdev_request *request;
	struct request dirty;

	ASSERT_ERROR(EMSGSIZE, "8 bytes, but its type has 16", call_number(client, 0, 8));
	start_call(raw_client, "short", 5);
	EXPECT_EQ(-EAGAIN, topicdev_server_receive(server, &request, 0));
	ASSERT_ERROR(EREMOTEIO, "5 bytes, but its type has 16", receive_error(raw_client));

	start_call(client, memset(&dirty, 1, sizeof(dirty)), sizeof(dirty));
	request = take_request(raw_server);
	EXPECT_EQ(0, memcmp(request->data, "\1\0\0\0\0\0\0\0\1", 9));
	ASSERT_EQ(0, topicdev_reply(request, "short", 5));
	ASSERT_ERROR(EPROTO, "5 bytes, but its type has 120", receive_error(client));
	close_service(raw_server, raw_client);
	close_service(server, client);
}

TEST_HARNESS_MAIN
