// usage: node send-otlp.js URL EXPORTER COMPRESSION, where EXPORTER is http (JSON) or proto.
const { ROOT_CONTEXT, trace } = require("@opentelemetry/api");
const { resourceFromAttributes } = require("@opentelemetry/resources");
const { BatchLogRecordProcessor, LoggerProvider } = require("@opentelemetry/sdk-logs");

const [url, exporterName, compression] = process.argv.slice(2);
const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${exporterName}`);
const timeoutMillis = 100000;
const provider = new LoggerProvider({
  resource: resourceFromAttributes({ "service.name": "checkout", "process.pid": 7 }),
  processors: [
    new BatchLogRecordProcessor({
      exporter: new OTLPLogExporter({ url, compression, timeoutMillis }),
      exportTimeoutMillis: timeoutMillis,
    }),
  ],
});
const logger = provider.getLogger("shop.orders", "1.2.3");
const context = trace.setSpanContext(ROOT_CONTEXT, {
  traceId: "0af7651916cd43dd8448eb211c80319c",
  spanId: "b7ad6b7169203331",
  traceFlags: 1,
});
for (let n = 0; n < 600; n++) {
  logger.emit({
    timestamp: [1767225600 + n, 123456789],
    observedTimestamp: [1767229200, 5000000],
    severityNumber: 13,
    severityText: "WARN",
    eventName: "order.placed",
    body: `注文 "${n}"\n`,
    attributes: { n, ratio: 0.25, paid: true, items: ["a", "b"], city: "東京" },
    context,
  });
}
logger.emit({ body: { order: { id: 42 }, total: 9.5 } });
provider.shutdown();
