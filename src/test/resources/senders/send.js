// usage: node send.js TAG PORT MODE [CA]. With a CA it uses TLS and authenticates.
const fs = require("fs");
const { FluentClient } = require("@fluent-org/logger");

const [tag, port, eventMode, ca] = process.argv.slice(2);
const client = new FluentClient(tag, {
  eventMode,
  ack: { ackTimeout: 60000 },
  milliseconds: true,
  flushInterval: 20,
  socket: {
    host: "127.0.0.1",
    port: Number(port),
    disableReconnect: true,
    tls: ca && { ca: fs.readFileSync(ca) },
  },
  security: ca && { clientHostname: "node", sharedKey: "secret", username: "ann", password: "a" },
});
const emitEvent = (_, n) => client.emit({ n, city: "東京" });
client
  .connect()
  .then(() => Promise.all(Array.from({ length: 500 }, emitEvent)))
  .then(() => client.disconnect());
