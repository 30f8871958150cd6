package dev.sediment.receiver;

import static dev.sediment.receiver.forward.RawForwardClient.parseHex;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import org.junit.jupiter.api.Test;

class TlsRecordDecoderTest {
  @Test
  void forwardsCompleteRecordsAndReleasesReadBuffer() {
    byte[] records = parseHex("16 0303 0002 aabb  17 0303 0000  17 0303 0004 01020304");
    for (int readSize = 1; readSize <= records.length; readSize++) {
      var channel = new EmbeddedChannel(new TlsRecordDecoder());
      var forwardedBytes = new ByteArrayOutputStream();
      for (int offset = 0; offset < records.length; offset += readSize) {
        int end = Math.min(records.length, offset + readSize);
        ByteBuf input = Unpooled.wrappedBuffer(Arrays.copyOfRange(records, offset, end));
        channel.writeInbound(input);
        ByteBuf out = channel.readInbound();
        forwardedBytes.writeBytes(ByteBufUtil.getBytes(out));
        out.release();

        assertThat(input.refCnt()).isZero();
        assertThat(forwardedBytes.size())
            .isEqualTo(end < 7 ? 0 : end < 12 ? 7 : end < 21 ? 12 : 21);
      }
      assertThat(forwardedBytes.toByteArray()).isEqualTo(records);
    }
  }
}
