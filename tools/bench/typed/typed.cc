// SPDX-License-Identifier: MIT
// The C++ half of the `typed` case. Usage: typed topicdev|iceoryx2 Imu|Image|PointCloud2 BURST
//
// One process publishes bursts of an owning value, and another reads fields of each message. The
// output is the duration of each timed round, in nanoseconds.
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "../transport.h"
#include "fast_cdr.hpp"

namespace
{
using fast_cdr::Codec;
using fast_cdr::Direction;
using namespace topicdev::msg::typed;

constexpr unsigned int timeout_s = 120;
constexpr unsigned int warm_up_rounds = 12;
constexpr size_t min_samples = 5;
constexpr uint64_t measure_ns = 200'000'000;
constexpr const char *frame_id = "base_link";
constexpr uint8_t last_number = 7;

struct SharedState {
	sem_t advertised;
	sem_t round_done; // also posted once when the subscriber is open
	std::atomic<uint64_t> received_ns;
	std::atomic<bool> is_last_round;
	std::atomic<bool> has_mismatch;
};

Imu create_imu()
{
	Imu imu;

	imu.linear_acceleration_covariance.fill(last_number);
	return imu;
}

Image create_image()
{
	return { .height = 1080,
		 .width = 1920,
		 .encoding = "rgb8",
		 .step = 1920 * 3,
		 .data = std::vector<uint8_t>(1080UL * 1920 * 3, last_number) };
}

PointCloud2 create_cloud()
{
	constexpr uint32_t point_count = 131072, point_size = 16, size = point_count * point_size;
	constexpr uint8_t float32_datatype = 7;
	PointCloud2 cloud{ .height = 1,
			   .width = point_count,
			   .point_step = point_size,
			   .row_step = size,
			   .data = std::vector<uint8_t>(size, last_number) };

	for (const char *name : { "x", "y", "z", "intensity" })
		cloud.fields.push_back({ name, static_cast<uint32_t>(4 * cloud.fields.size()),
					 float32_datatype, 1 });
	return cloud;
}

// Accepts a value or a view.
bool is_expected(const auto &message, uint32_t sequence)
{
	if (message.header.stamp.nanosec != sequence || message.header.frame_id != frame_id)
		return false;
	if constexpr (requires { message.data; })
		return message.data[message.data.size() - 1] == last_number;
	else
		return message.linear_acceleration_covariance[8] == last_number;
}

template <class Value> struct TopicdevPeer {
	static auto open_sender(const std::string &name, const job &)
	{
		return [publisher = topicdev::Publisher<Value>(name)](Value &value) mutable {
			publisher.publish(value);
		};
	}

	static auto open_receiver(const std::string &name, const job &)
	{
		return [subscriber = topicdev::Subscriber<typename Value::View>(name)](
			       uint32_t sequence) mutable {
			const auto message = subscriber.receive();

			return message && is_expected(*message, sequence);
		};
	}
};

// Serializes directly into a loan whose size is known, and deserializes into a reused value.
template <class Value> struct Iceoryx2Peer {
	static auto open_sender(const std::string &name, const job &settings)
	{
		iceoryx2_transport.enter(&settings);
		return [publisher = iceoryx2_transport.advertise(&settings, name.c_str()),
			size = settings.size](Value &value) {
			void *data = iceoryx2_transport.loan(publisher, 0, size);

			Codec<Direction::serialize>(data, size).process(value);
			iceoryx2_transport.commit(publisher, 0, data, size);
		};
	}

	static auto open_receiver(const std::string &name, const job &settings)
	{
		iceoryx2_transport.enter(&settings);
		return [subscriber = iceoryx2_transport.subscribe(&settings, name.c_str()),
			value = Value()](uint32_t sequence) mutable {
			const iovec message = iceoryx2_transport.receive(subscriber);

			Codec<Direction::deserialize>(message.iov_base, message.iov_len)
				.process(value);
			return is_expected(value, sequence);
		};
	}
};

// Pins the calling process to the allowed CPU at @index, unless only one is allowed.
void pin_to_cpu(int index)
{
	cpu_set_t cpus;
	int cpu = -1;

	check_errno(sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	if (CPU_COUNT(&cpus) == 1) {
		const sched_param parameters{};

		// A woken subscriber must not run inside the call whose instructions are counted.
		check_errno(sched_setscheduler(0, SCHED_BATCH, &parameters), "sched_setscheduler");
		return;
	}
	while (index >= 0)
		index -= CPU_ISSET(++cpu, &cpus);
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	check_errno(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

void run_subscriber(auto receive, unsigned int burst, SharedState &shared)
{
	uint32_t sequence = 0;

	sem_post(&shared.round_done);
	for (bool is_last_round = false; !is_last_round;) {
		for (unsigned int i = 0; i < burst; i++)
			if (!receive(sequence++))
				shared.has_mismatch = true;
		shared.received_ns = topicdev_now_ns();
		is_last_round = shared.is_last_round;
		sem_post(&shared.round_done);
	}
}

std::vector<uint64_t> run_publisher(auto publish, auto &value, unsigned int burst,
				    SharedState &shared)
{
	std::vector<uint64_t> samples;
	const auto run_round = [&] {
		const uint64_t start_ns = topicdev_now_ns();

		for (unsigned int i = 0; i < burst; i++) {
			publish(value);
			value.header.stamp.nanosec++;
		}
		sem_wait(&shared.round_done);
		return shared.received_ns - start_ns;
	};

	sem_post(&shared.advertised);
	sem_wait(&shared.round_done);
	for (unsigned int i = 0; i < warm_up_rounds; i++)
		run_round();
	for (const uint64_t end_ns = topicdev_now_ns() + measure_ns;
	     samples.size() < min_samples || topicdev_now_ns() < end_ns;)
		samples.push_back(run_round());
	shared.is_last_round = true;
	run_round();
	return samples;
}

template <template <class> class Peer, class Value> void measure(Value value, unsigned int burst)
{
	void *memory = mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const std::string name = "typed" + std::to_string(getpid());
	job settings{};

	if (memory == MAP_FAILED)
		err(1, "mmap");
	auto &shared = *new (memory) SharedState{};
	sem_init(&shared.advertised, true, 0);
	sem_init(&shared.round_done, true, 0);
	value.header.frame_id = frame_id;
	settings.policy = "reject-newest";
	settings.size = topicdev::serialize(value).size();
	settings.subscribers = settings.topics = 1;
	settings.burst = burst;

	if (!check_errno(fork(), "fork")) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pin_to_cpu(1);
		sem_wait(&shared.advertised);
		run_subscriber(Peer<Value>::open_receiver(name, settings), burst, shared);
		return;
	}
	pin_to_cpu(0);
	const auto samples =
		run_publisher(Peer<Value>::open_sender(name, settings), value, burst, shared);
	wait(nullptr);
	if (shared.has_mismatch)
		errx(1, "a received message differs from the published one");
	for (const uint64_t sample : samples)
		std::cout << sample << '\n';
}

template <template <class> class Peer>
void measure_message(std::string_view name, unsigned int burst)
{
	if (name == "Imu")
		measure<Peer>(create_imu(), burst);
	else if (name == "Image")
		measure<Peer>(create_image(), burst);
	else if (name == "PointCloud2")
		measure<Peer>(create_cloud(), burst);
	else
		errx(2, "unknown message type '%s'", name.data());
}
} // namespace

int main(int argc, char **argv)
try {
	if (argc != 4 || (!streq(argv[1], "topicdev") && !streq(argv[1], "iceoryx2")))
		errx(2, "usage: typed topicdev|iceoryx2 Imu|Image|PointCloud2 BURST");
	// A lost message or a failed subscriber ends the run with SIGALRM.
	alarm(timeout_s);
	if (streq(argv[1], "topicdev"))
		measure_message<TopicdevPeer>(argv[2], std::stoul(argv[3]));
	else
		measure_message<Iceoryx2Peer>(argv[2], std::stoul(argv[3]));
} catch (const std::exception &error) {
	errx(1, "%s", error.what());
}
