// SPDX-License-Identifier: MIT
/*
 * Frames over one Unix socket for each subscriber, with a release message. Each descriptor is sent
 * only with its first frame, which is the fastest way. The variant "every-frame" sends it with every
 * frame instead, as simpler programs do.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "frame_transport.h"

union control {
	struct cmsghdr header;
	char buffer[CMSG_SPACE(sizeof(int))];
};

static int sockets[MAX_SUBSCRIBERS][2];
static unsigned int subscriber_count;
static bool sends_every_descriptor;
static int own_socket;
static int descriptors[DMABUF_COUNT];
static uint32_t held_index;

static void create_sockets(const struct job *job, const int *dmabuf_fds)
{
	subscriber_count = job->subscribers;
	sends_every_descriptor = streq(job->variant, "every-frame");
	for (unsigned int i = 0; i < subscriber_count; i++)
		check_errno(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets[i]), "socketpair");
}

static void open_publisher(const struct run *run, const int *dmabuf_fds)
{
	memcpy(descriptors, dmabuf_fds, sizeof(descriptors));
}

static bool has_descriptor(uint64_t sequence)
{
	return sends_every_descriptor || sequence < DMABUF_COUNT;
}

static void send_with_descriptor(int socket, const struct frame_metadata *metadata)
{
	union control control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
					      .cmsg_level = SOL_SOCKET,
					      .cmsg_type = SCM_RIGHTS } };
	struct iovec data = make_iovec(metadata, sizeof(*metadata));
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &descriptors[metadata->index], sizeof(int));
	check_errno(sendmsg(socket, &message, 0), "sendmsg");
}

static void publish_frame(const struct frame_metadata *metadata)
{
	for (unsigned int i = 0; i < subscriber_count; i++)
		if (has_descriptor(metadata->sequence))
			send_with_descriptor(sockets[i][0], metadata);
		else
			check_errno(send(sockets[i][0], metadata, sizeof(*metadata), 0), "send");
}

/* The subscriber that was served last usually replies last, so this order sleeps least often. */
static void reclaim_frame(void)
{
	uint32_t index;

	for (unsigned int i = subscriber_count; i--;)
		check_errno(recv(sockets[i][0], &index, sizeof(index), 0), "recv");
}

static void open_subscriber(const struct run *run, unsigned int index)
{
	own_socket = sockets[index][1];
}

static void receive_with_descriptor(struct frame_metadata *metadata)
{
	struct iovec data = make_iovec(metadata, sizeof(*metadata));
	union control control;
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	check_errno(recvmsg(own_socket, &message, MSG_CMSG_CLOEXEC), "recvmsg");
	if (!message.msg_controllen)
		errx(1, "a frame arrived without its descriptor");
	memcpy(&descriptors[metadata->index], CMSG_DATA(&control.header), sizeof(int));
}

static int receive_frame(struct frame_metadata *metadata)
{
	static uint64_t received_count;

	if (has_descriptor(received_count++))
		receive_with_descriptor(metadata);
	else
		check_errno(recv(own_socket, metadata, sizeof(*metadata), 0), "recv");
	held_index = metadata->index;
	return descriptors[held_index];
}

static void release_frame(void)
{
	if (sends_every_descriptor)
		close(descriptors[held_index]);
	check_errno(send(own_socket, &held_index, sizeof(held_index), 0), "send");
}

const struct frame_transport unix_frame_transport = {
	.name = "unix",
	.set_up = create_sockets,
	.advertise = open_publisher,
	.publish = publish_frame,
	.reclaim = reclaim_frame,
	.subscribe = open_subscriber,
	.receive = receive_frame,
	.release = release_frame,
};
