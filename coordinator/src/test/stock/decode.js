// Usage: node decode.js REGISTRY TOPIC <FRAMES
// Prints each record as JSON. A frame is a four-byte length and a value, as kcat's %R%s makes it.
const { readFileSync } = require('node:fs');
const { AvroDeserializer, SchemaRegistryClient, SerdeType } = require('@confluentinc/schemaregistry');

async function main(url, topic) {
  const serde = new AvroDeserializer(new SchemaRegistryClient({ baseURLs: [url] }), SerdeType.VALUE, {});
  for (let rest = readFileSync(0); rest.length > 0; ) {
    const end = 4 + rest.readInt32BE();
    const record = await serde.deserialize(topic, rest.subarray(4, end));
    console.log(JSON.stringify({ ...record, value: record.value?.toString() }));
    rest = rest.subarray(end);
  }
}

main(...process.argv.slice(2));
