// SPDX-License-Identifier: MIT
// Type checks between endpoints, and the bytes that a typed publish sends.
#include <cstring>

#include "fixture.hpp"

namespace robot
{

struct Twist {
	int linear, angular;
};

struct Described {
	int value;
};

inline const topicdev_type *topicdev_type_of(const Described *)
{
	static const topicdev_type type{
		.name = "robot/Described", .hash = 7, .size = 4, .alignment = 4
	};

	return &type;
}

} // namespace robot

namespace
{

template <size_t Count> struct Padded {
	char tag;
	int values[Count];
};

struct Settings {
	char mode = 'a';
	double gain = 1.5;
	int limit;
};

// Returns a value in which every byte, including the padding, is 0xff.
template <class T> std::unique_ptr<T> make_filled_value()
{
	auto value = std::make_unique<T>();

	std::memset(static_cast<void *>(value.get()), 0xff, sizeof(T));
	return value;
}

template <size_t Count> void check_padding_is_zero()
{
	using Message = Padded<Count>;
	Publisher<Message> publisher("t");
	Subscriber<Bytes> subscriber("t");
	const auto value = make_filled_value<Message>();
	std::string expected(sizeof(Message), '\xff');
	Loan<Message> loan = publisher.loan_uninitialized();

	expected.replace(1, 3, 3, '\0');
	std::memcpy(loan.data(), value.get(), sizeof(Message));
	loan.publish();
	publisher.publish(*value);
	publisher.publish(*value, 1);
	CHECK(publisher.try_publish(*value));
	publisher.publish_batch({ value.get(), 1 });
	for (int i = 0; i < 5; i++)
		CHECK(*subscriber.receive() == expected);
	CHECK(reinterpret_cast<const char *>(value.get())[1] == '\xff');
}

} // namespace

TEST(types_with_different_names_conflict)
{
	Publisher<Pose> plain("plain");
	Publisher<Described> described("described");
	const TopicInfo topic = described.topic();
	const topicdev_type wrong_size{ .size = 1 };

	CHECK_THROWS(EPROTOTYPE, "robot::Twist", Subscriber<Twist>("plain"));
	CHECK(topic->type.name == Bytes("robot/Described") && topic->type.hash == 7);
	CHECK_THROWS(EPROTOTYPE, "size", Subscriber<Pose>("plain", { .type = &wrong_size }));
}

TEST(plain_structs_with_different_members_conflict)
{
	// The name and the size of Pose, as a program with another definition would give them.
	struct SwappedPose {
		int y, x;
	};
	const topicdev_type pose_name{ .name = "robot::Pose" };
	constexpr uint64_t swapped_hash = detail::get_layout_hash<SwappedPose>();
	Subscriber<Pose> early("t");
	Node node("tester");
	const Publisher<SwappedPose> publisher(
		"t", { .type = &pose_name, .multi_publisher = true, .layout_hash = swapped_hash });

	CHECK_THROWS(EPROTOTYPE, "layout", early.receive());
	CHECK_THROWS(EPROTOTYPE, "layout", Subscriber<Pose>("t"));
	CHECK_THROWS(EPROTOTYPE, "layout", Publisher<Pose>("t"));
	CHECK_THROWS(EPROTOTYPE, "layout",
		     node.fuse<Bytes, Pose>({ { "other" }, { "t" } }, [](Bytes, const Pose &) {}));
}

TEST(plain_struct_matches_peers_without_a_layout_hash)
{
	const topicdev_type c_type{ .name = "robot::Pose", .size = sizeof(Pose), .alignment = 4 };
	Subscriber<Pose> cxx_subscriber("from-c");
	Subscriber<Bytes> c_subscriber("from-cxx", { .type = &c_type });

	Publisher<Bytes>("from-c", { .type = &c_type }).publish("12345678");
	Publisher<Pose>("from-cxx").publish({});
	CHECK(cxx_subscriber.receive() && c_subscriber.receive());
}

TEST(small_message_has_zero_padding)
{
	check_padding_is_zero<2>();
}

TEST(large_message_has_zero_padding)
{
	check_padding_is_zero<5000>();
}

TEST(typed_loan_starts_with_zeros_and_defaults)
{
	Publisher<Settings> publisher("t");
	const char *reused_buffer;
	{
		const Loan<Settings> dirty = publisher.loan_uninitialized();

		reused_buffer = dirty.data();
		std::memset(dirty.data(), 0xff, dirty.size());
	}
	const Loan<Settings> loan = publisher.loan();

	CHECK(loan.data() == reused_buffer);
	CHECK(loan->mode == 'a' && loan->gain == 1.5 && loan->limit == 0 && loan.data()[1] == 0);
}
