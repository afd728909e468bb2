import { decompress as decompressZstd } from 'fzstd';
import kafkajs from 'kafkajs';
// @ts-expect-error The package has no types.
import snappyCodec from 'kafkajs-snappy';
import lz4 from 'lz4js';

/** A producer may choose any of Kafka's compressions, and kafkajs reads only gzip by itself. */
export function readEveryCompression(): void {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  const reading = (decompress: (bytes: Buffer) => Uint8Array) => () => ({
    decompress: async (bytes: Buffer) => Buffer.from(decompress(bytes)),
  });
  codecs[types.Snappy] = snappyCodec;
  codecs[types.LZ4] = reading(lz4.decompress);
  codecs[types.ZSTD] = reading(decompressZstd);
}
