import { promisify } from 'node:util';
import { zstdDecompress } from 'node:zlib';
import kafkajs from 'kafkajs';
// @ts-expect-error The package has no types.
import snappyCodec from 'kafkajs-snappy';
import lz4 from 'lz4js';

/** A producer may choose any of Kafka's compressions, and kafkajs reads only gzip by itself. */
export function readEveryCompression(): void {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  codecs[types.Snappy] = snappyCodec;
  codecs[types.LZ4] = () => ({
    decompress: async (bytes: Buffer) => Buffer.from(lz4.decompress(bytes)),
  });
  codecs[types.ZSTD] = () => ({ decompress: promisify(zstdDecompress) });
}
