// SPDX-License-Identifier: MIT
// Runs viewers on the client and the decoder that Lichtblick uses. Each line of standard input is a
// JSON command for one viewer, and each line of standard output is a JSON event of one viewer.
const { createInterface } = require("node:readline");
const { crc32 } = require("node:zlib");

const { parse } = require("@foxglove/rosmsg");
const { MessageReader } = require("@foxglove/rosmsg2-serialization");
const { FoxgloveClient } = require("@foxglove/ws-protocol");
const WebSocket = require("ws");

const MAX_PRINTED_BYTES = 64;
const viewers = new Map();

function toJsonValue(_key, value) {
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Uint8Array && value.length > MAX_PRINTED_BYTES)
    return { size: value.length, crc32: crc32(value) };
  return ArrayBuffer.isView(value) ? Array.from(value) : value;
}

function createDecoder({ encoding, schema }) {
  if (encoding === "json") return (bytes) => JSON.parse(new TextDecoder().decode(bytes));
  if (encoding !== "cdr") return (bytes) => bytes;
  const reader = new MessageReader(parse(schema, { ros2: true }));
  return (bytes) => reader.readMessage(bytes);
}

function connect(id, url, protocols, headers) {
  const socket = new WebSocket(url, protocols, { headers });
  const client = new FoxgloveClient({ ws: socket });
  const decoders = new Map();
  const emit = (kind, value) => console.log(JSON.stringify([id, kind, value], toJsonValue));

  for (const kind of ["serverInfo", "status", "advertise", "unadvertise"])
    client.on(kind, (value) => emit(kind, value));
  client.on("error", (error) => emit("error", error.message));
  client.on("close", (event) => emit("close", event.code));
  client.on("message", ({ subscriptionId, timestamp, data }) => {
    const { topic, decode } = decoders.get(subscriptionId);
    const value = decode(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    emit("message", { topic, timestamp, value });
  });
  socket.on("pong", () => emit("pong", null));

  viewers.set(id, {
    subscribe(channel) {
      const subscriptionId = client.subscribe(channel.id);
      decoders.set(subscriptionId, { topic: channel.topic, decode: createDecoder(channel) });
    },
    unsubscribe(topic) {
      for (const [subscriptionId, decoder] of decoders)
        if (decoder.topic === topic) client.unsubscribe(subscriptionId);
    },
    publish(topic) {
      const channelId = client.advertise({ topic, encoding: "json", schemaName: "" });
      client.sendMessage(channelId, new TextEncoder().encode("{}"));
    },
    send: (text, fin = true) => socket.send(text, { fin }),
    ping: () => socket.ping(),
    pause() {
      socket.pause();
      emit("paused", null);
    },
    resume: () => socket.resume(),
    terminate: () => socket.terminate(),
  });
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const [id, command, ...args] = JSON.parse(line);
    if (command === "connect") connect(id, ...args);
    else viewers.get(id)[command](...args);
  })
  .on("close", () => process.exit());
