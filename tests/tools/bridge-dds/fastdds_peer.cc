// SPDX-License-Identifier: MIT
// Simulates a ROS 2 node on Fast DDS, the default middleware of ROS 2, and serializes typed values
// with Fast CDR as a node does. It executes the same commands as cyclone_peer.c, with the
// service protocol of rmw_fastrtps, and follows its discovery variables. It also has the command
//
//	graph ros_discovery_info GID_SIZE
//
// after which it prints "ros_discovery_info NAMESPACE NAME PARTICIPANT reader:GUID... writer:GUID..."
// for each node. It always prints "endpoint DDS_TOPIC GUID USER_DATA" for each discovered endpoint,
// and "participant GUID USER_DATA".
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include <fastcdr/Cdr.h>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>

using namespace eprosima::fastdds::dds;
using eprosima::fastcdr::Cdr;
using eprosima::fastcdr::FastBuffer;
using eprosima::fastrtps::rtps::SerializedPayload_t;
namespace rtps = eprosima::fastrtps::rtps;

namespace
{

// A Reading. An Echo uses the members value and text, and the other types only text.
struct Value {
	uint8_t id = 0;
	double value = 0;
	std::string text;
	std::vector<int16_t> samples;
};

constexpr const char *reading_type = "demo_msgs::msg::dds_::Reading_";
constexpr const char *string_type = "std_msgs::msg::dds_::String_";
constexpr const char *request_type = "demo_msgs::srv::dds_::Echo_Request_";
constexpr const char *reply_type = "demo_msgs::srv::dds_::Echo_Response_";
constexpr const char *graph_type = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
constexpr uint32_t max_size_without_text = 64;
constexpr int history = 10;

void print_line(const std::string &line)
{
	static std::mutex lock;
	const std::lock_guard<std::mutex> guard(lock);

	std::cout << line << '\n' << std::flush;
}

size_t gid_size;

std::string format_hex(const uint8_t *bytes, size_t size)
{
	constexpr const char *digits = "0123456789abcdef";
	std::string text;

	for (size_t i = 0; i < size; i++)
		text += { digits[bytes[i] >> 4], digits[bytes[i] & 15] };
	return text;
}

std::string read_gid(Cdr &cdr)
{
	std::vector<uint8_t> gid(gid_size);

	cdr.deserializeArray(gid.data(), gid.size());
	return format_hex(gid.data(), gid.size());
}

std::string read_node(Cdr &cdr)
{
	const std::string participant = read_gid(cdr);
	std::string node_namespace, name;
	uint32_t count = 0;

	cdr >> count >> node_namespace >> name;
	if (count != 1)
		std::exit(EXIT_FAILURE);
	std::string text = node_namespace + ' ' + name + ' ' + participant;

	for (const char *role : { " reader:", " writer:" })
		for (cdr >> count; count; count--)
			text += role + read_gid(cdr);
	return text;
}

class DiscoveryPrinter : public DomainParticipantListener
{
	static std::string describe(const rtps::GUID_t &guid, const std::vector<uint8_t> &user_data)
	{
		return format_hex(guid.guidPrefix.value, sizeof(guid.guidPrefix.value)) +
		       format_hex(guid.entityId.value, sizeof(guid.entityId.value)) + ' ' +
		       std::string(user_data.begin(), user_data.end());
	}

	static void print_endpoint(const auto &info)
	{
		print_line("endpoint " + info.topicName().to_string() + ' ' +
			   describe(info.guid(), info.m_qos.m_userData.getValue()));
	}

	void on_participant_discovery(DomainParticipant *,
				      rtps::ParticipantDiscoveryInfo &&event) override
	{
		print_line("participant " +
			   describe(event.info.m_guid, event.info.m_userData.getValue()));
	}

	void on_publisher_discovery(DomainParticipant *, rtps::WriterDiscoveryInfo &&event) override
	{
		print_endpoint(event.info);
	}

	void on_subscriber_discovery(DomainParticipant *,
				     rtps::ReaderDiscoveryInfo &&event) override
	{
		print_endpoint(event.info);
	}
};

class Type : public TopicDataType
{
public:
	explicit Type(const std::string &name)
	    : is_reading_type(name == reading_type),
	      is_call_type(name == request_type || name == reply_type)
	{
		setName(name.c_str());
		m_typeSize = max_size_without_text;
		m_isGetKeyDefined = false;
		auto_fill_type_information(false);
		auto_fill_type_object(false);
	}

	bool serialize(void *data, SerializedPayload_t *payload) override
	{
		const auto *value = static_cast<Value *>(data);
		FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->max_size);
		Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);

		payload->encapsulation = cdr.endianness() == Cdr::BIG_ENDIANNESS ? CDR_BE : CDR_LE;
		cdr.serialize_encapsulation();
		if (is_reading_type)
			cdr << value->id << value->value << value->text << value->samples;
		else if (is_call_type)
			cdr << value->value << value->text;
		else
			cdr << value->text;
		payload->length = cdr.getSerializedDataLength();
		return true;
	}

	bool deserialize(SerializedPayload_t *payload, void *data) override
	{
		auto *value = static_cast<Value *>(data);
		FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->length);
		Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);

		cdr.read_encapsulation();
		if (is_reading_type)
			cdr >> value->id >> value->value >> value->text >> value->samples;
		else if (is_call_type)
			cdr >> value->value >> value->text;
		else if (getName() == std::string(graph_type))
			value->text = read_node(cdr);
		else
			cdr >> value->text;
		return true;
	}

	std::function<uint32_t()> getSerializedSizeProvider(void *data) override
	{
		return [data] {
			return max_size_without_text + static_cast<Value *>(data)->text.size();
		};
	}

	void *createData() override
	{
		return new Value;
	}

	void deleteData(void *data) override
	{
		delete static_cast<Value *>(data);
	}

	bool getKey(void *, InstanceHandle_t *, bool) override
	{
		return false;
	}

private:
	bool is_reading_type;
	bool is_call_type;
};

class Printer : public DataReaderListener
{
	void on_data_available(DataReader *reader) override
	{
		const TopicDescription *topic = reader->get_topicdescription();
		SampleInfo info;
		Value value;

		while (reader->take_next_sample(&value, &info) == ReturnCode_t::RETCODE_OK) {
			std::ostringstream line;

			if (!info.valid_data)
				continue;
			line << topic->get_name() << ' ';
			if (topic->get_type_name() == reading_type)
				line << int{ value.id } << ' ' << value.value << ' ';
			line << value.text;
			for (const int16_t sample : value.samples)
				line << ' ' << sample;
			print_line(line.str());
		}
	}
};

template <typename Qos> Qos make_qos(const std::string &options)
{
	const auto has_option = [&](const char *option) {
		return options.find(option) != std::string::npos;
	};
	Qos qos;

	qos.reliability().kind =
		has_option("best-effort") ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
	qos.durability().kind = has_option("transient-local") ? TRANSIENT_LOCAL_DURABILITY_QOS :
								VOLATILE_DURABILITY_QOS;
	if (has_option("deadline"))
		qos.deadline().period = 1.0;
	if (has_option("typehash=")) {
		const std::string entry = options.substr(options.find("typehash="));

		qos.user_data().setValue({ entry.begin(), entry.end() });
	}
	qos.history().depth = history;
	qos.endpoint().history_memory_policy =
		eprosima::fastrtps::rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
	return qos;
}

void send_value(DataWriter *writer, const std::string &text)
{
	std::istringstream fields(text);
	Value value;
	int id = 0;

	if (writer->get_topic()->get_type_name() == reading_type) {
		fields >> id >> value.value >> value.text;
		value.id = id;
		for (int16_t sample = 0; fields >> sample;)
			value.samples.push_back(sample);
	} else {
		value.text = text;
	}
	if (!writer->write(&value))
		std::exit(EXIT_FAILURE);
}

void wait_for_reader(DataWriter *writer)
{
	PublicationMatchedStatus status;

	while (writer->get_publication_matched_status(status), !status.current_count)
		std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

// A client or a server.
class CallEndpoints : public DataReaderListener
{
public:
	CallEndpoints(Publisher *publisher, Subscriber *subscriber, const std::string &service,
		      bool serves)
	    : is_server(serves)
	{
		auto *participant = const_cast<DomainParticipant *>(publisher->get_participant());
		Topic *requests = participant->create_topic("rq/" + service + "Request",
							    request_type, TOPIC_QOS_DEFAULT);
		Topic *replies = participant->create_topic("rr/" + service + "Reply", reply_type,
							   TOPIC_QOS_DEFAULT);

		writer = publisher->create_datawriter(is_server ? replies : requests,
						      make_qos<DataWriterQos>(""));
		reader = subscriber->create_datareader(is_server ? requests : replies,
						       make_qos<DataReaderQos>(""), this);
	}

	void send_request(const std::string &arguments)
	{
		std::istringstream fields(arguments);
		rtps::WriteParams parameters;
		Value request;

		fields >> request.value >> request.text;
		parameters.related_sample_identity().writer_guid() = reader->guid();
		wait_for_reader(writer);
		writer->write(&request, parameters);
	}

private:
	void send_reply(Value value, const SampleInfo &info)
	{
		rtps::WriteParams parameters;

		parameters.related_sample_identity() = info.sample_identity;
		if (info.related_sample_identity.writer_guid() != rtps::GUID_t::unknown())
			parameters.related_sample_identity().writer_guid() =
				info.related_sample_identity.writer_guid();
		value.value *= 2;
		writer->write(&value, parameters);
	}

	void on_data_available(DataReader *source) override
	{
		SampleInfo info;
		Value value;

		while (source->take_next_sample(&value, &info) == ReturnCode_t::RETCODE_OK) {
			std::ostringstream line;

			if (!info.valid_data ||
			    (!is_server &&
			     info.related_sample_identity.writer_guid() != source->guid()))
				continue;
			line << source->get_topicdescription()->get_name() << ' ' << value.value
			     << ' ' << value.text;
			print_line(line.str());
			if (is_server && value.text != "hold")
				send_reply(value, info);
		}
	}

	bool is_server;
	DataWriter *writer;
	DataReader *reader;
};

const char *select_type(const std::string &command, const std::string &arguments)
{
	if (command == "graph")
		return graph_type;
	return arguments.starts_with("Reading") ? reading_type : string_type;
}

// Humble has ROS_LOCALHOST_ONLY, and later releases have ROS_AUTOMATIC_DISCOVERY_RANGE.
DomainParticipantQos make_participant_qos()
{
	auto transport = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
	DomainParticipantQos qos;
	rtps::Locator_t localhost;

	if (std::getenv("ROS_LOCALHOST_ONLY")) {
		transport->interfaceWhiteList = { "127.0.0.1" };
	} else if (std::getenv("ROS_AUTOMATIC_DISCOVERY_RANGE")) {
		transport->maxInitialPeersRange = 32;
		qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(
			rtps::Locator_t());
		rtps::IPLocator::setIPv4(localhost, "127.0.0.1");
		qos.wire_protocol().builtin.initialPeersList.push_back(localhost);
	} else {
		return qos;
	}
	qos.transport().use_builtin_transports = false;
	qos.transport().user_transports.push_back(transport);
	return qos;
}

// Outlives the participant's entities, which call its listeners.
std::map<std::string, CallEndpoints> services;

void execute_commands(DomainParticipant *participant, Printer *printer)
{
	Publisher *publisher = participant->create_publisher(PUBLISHER_QOS_DEFAULT);
	Subscriber *subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);
	std::map<std::string, DataWriter *> writers;
	std::map<std::string, Topic *> topics;

	for (std::string command, name, arguments;
	     std::getline(std::cin >> command >> name, arguments);) {
		arguments.erase(0, 1);
		if (!topics[name] && (command == "pub" || command == "sub" || command == "graph"))
			topics[name] = participant->create_topic(
				name, select_type(command, arguments), TOPIC_QOS_DEFAULT);
		if (command == "graph") {
			gid_size = std::stoul(arguments);
			arguments = gid_size == 16 ? "transient-local typehash=RIHS01_0;" :
						     "transient-local";
		}
		if (command == "serve" || command == "client")
			services.try_emplace(name, publisher, subscriber, name, command == "serve");
		else if (command == "call")
			services.at(name).send_request(arguments);
		else if (command == "send")
			send_value(writers.at(name), arguments);
		else if (command == "wait")
			wait_for_reader(writers.at(name));
		else if (command == "pub")
			writers[name] = publisher->create_datawriter(
				topics[name], make_qos<DataWriterQos>(arguments));
		else
			subscriber->create_datareader(topics[name],
						      make_qos<DataReaderQos>(arguments), printer);
		print_line("done");
	}
}

} // namespace

int main()
{
	const char *domain = std::getenv("ROS_DOMAIN_ID");
	DomainParticipantFactory *factory = DomainParticipantFactory::get_instance();
	DiscoveryPrinter discovery_printer;
	DomainParticipant *participant = factory->create_participant(
		domain ? std::strtol(domain, nullptr, 10) : 0, make_participant_qos(),
		&discovery_printer, StatusMask::none());
	Printer printer;

	if (!participant)
		return EXIT_FAILURE;
	for (const char *name : { reading_type, string_type, request_type, reply_type, graph_type })
		TypeSupport(new Type(name)).register_type(participant);
	std::cerr << "ready\n";
	execute_commands(participant, &printer);
	participant->delete_contained_entities();
	factory->delete_participant(participant);
	return EXIT_SUCCESS;
}
