package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.HandshakeDigest.computePasswordDigest;
import static dev.sediment.receiver.forward.HandshakeDigest.computeSharedKeyDigest;
import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.msgpack.value.ValueFactory.newArray;
import static org.msgpack.value.ValueFactory.newBinary;
import static org.msgpack.value.ValueFactory.newBoolean;
import static org.msgpack.value.ValueFactory.newMapBuilder;
import static org.msgpack.value.ValueFactory.newString;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.receiver.ConnectionRejectedException.RejectionReason;
import dev.sediment.receiver.SecuritySettings.User;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import org.jspecify.annotations.Nullable;
import org.msgpack.core.MessagePack;
import org.msgpack.value.Value;

/// The server side of the HELO, PING, PONG handshake. Forwards no bytes until the peer has
/// authenticated, then removes itself from the pipeline.
final class HandshakeHandler extends ChannelInboundHandlerAdapter {
  private static final int TIMEOUT_SECONDS = 5;
  private static final int MAX_PING_BYTES = 4096;
  private static final String INVALID_PING_REASON = "invalid ping message";
  private static final Value PONG = newString("PONG");
  private static final Value EMPTY_STRING = newString("");

  private final String sharedKey;
  private final List<User> users;
  private final byte[] hostname;
  private final byte[] nonce = HandshakeDigest.generateSalt();
  private final byte[] passwordSalt = HandshakeDigest.generateSalt();
  private final byte[] pingBuffer = new byte[MAX_PING_BYTES];
  private int pingLength;
  private boolean failed;
  private @Nullable Future<?> timeoutFuture;

  HandshakeHandler(String sharedKey, List<User> users, String hostname) {
    this.sharedKey = sharedKey;
    this.users = users;
    this.hostname = hostname.getBytes(UTF_8);
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    var options = newMapBuilder().put(newString("nonce"), newBinary(nonce));
    options.put(newString("auth"), newBinary(passwordSalt));
    options.put(newString("keepalive"), newBoolean(true));
    writeMessage(context, newString("HELO"), options.build());
    String timeoutMessage = "peer sent no PING within " + TIMEOUT_SECONDS + " s";
    Runnable timeoutTask = () -> rejectHandshake(context, INVALID_PING_REASON, timeoutMessage);
    timeoutFuture = context.executor().schedule(timeoutTask, TIMEOUT_SECONDS, TimeUnit.SECONDS);
    context.fireChannelActive();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    if (timeoutFuture != null) {
      timeoutFuture.cancel(false);
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
    ByteBuf input = (ByteBuf) message;
    try {
      if (failed) {
        return;
      }
      int previousLength = pingLength;
      pingLength = Math.min(pingBuffer.length, pingLength + input.readableBytes());
      input.getBytes(input.readerIndex(), pingBuffer, previousLength, pingLength - previousLength);
      // Validates every declared length, so that the unpacker allocates no more than it received.
      int pingEnd = MsgpackFormat.findValueEnd(pingBuffer, 0, pingLength, 1);
      if (pingEnd == MsgpackFormat.TRUNCATED && pingLength < pingBuffer.length) {
        return;
      }
      if (authenticatePing(context, pingEnd < 0 ? List.of() : parsePingFields())) {
        context.pipeline().remove(this);
        context.fireChannelRead(input.skipBytes(pingEnd - previousLength).retain());
      }
    } finally {
      input.release();
    }
  }

  /// Returns the elements of the received array, with an empty array for each non-string element.
  private List<byte[]> parsePingFields() throws IOException {
    var ping = MessagePack.newDefaultUnpacker(pingBuffer);
    int elementCount =
        ping.getNextFormat().getValueType().isArrayType() ? ping.unpackArrayHeader() : 0;
    List<byte[]> fields = new ArrayList<>();
    while (fields.size() < elementCount) {
      if (ping.getNextFormat().getValueType().isRawType()) {
        fields.add(ping.readPayload(ping.unpackRawStringHeader()));
      } else {
        ping.skipValue();
        fields.add(new byte[0]);
      }
    }
    return fields;
  }

  private boolean authenticatePing(ChannelHandlerContext context, List<byte[]> fields) {
    if (fields.size() != 6 || !new String(fields.getFirst(), UTF_8).equals("PING")) {
      String message = "peer sent no PING; configure the sender with security.shared-key";
      return rejectHandshake(context, INVALID_PING_REASON, message);
    }
    byte[] salt = fields.get(2);
    byte[] expectedDigest = computeSharedKeyDigest(salt, fields.get(1), nonce, sharedKey);
    if (!MessageDigest.isEqual(expectedDigest, fields.get(3))) {
      return rejectHandshake(context, "shared_key mismatch", "shared key does not match");
    }
    if (!authenticateUser(fields.get(4), fields.get(5))) {
      String message = "authentication failed for user " + quote(new String(fields.get(4), UTF_8));
      return rejectHandshake(context, "username/password mismatch", message);
    }
    Value digest = newString(computeSharedKeyDigest(salt, hostname, nonce, sharedKey));
    writeMessage(context, PONG, newBoolean(true), EMPTY_STRING, newString(hostname), digest);
    return true;
  }

  /// Compares against every user, so that timing does not reveal which usernames exist.
  private boolean authenticateUser(byte[] username, byte[] passwordDigest) {
    boolean authenticated = users.isEmpty();
    for (User user : users) {
      boolean usernameMatches = MessageDigest.isEqual(username, user.username().getBytes(UTF_8));
      byte[] expectedDigest = computePasswordDigest(passwordSalt, user.username(), user.password());
      boolean passwordMatches = MessageDigest.isEqual(expectedDigest, passwordDigest);
      authenticated |= usernameMatches && passwordMatches;
    }
    return authenticated;
  }

  /// Sends `reason`, which matches Fluentd's wording, and logs `message`.
  private boolean rejectHandshake(ChannelHandlerContext context, String reason, String message) {
    failed = true;
    writeMessage(context, PONG, newBoolean(false), newString(reason), EMPTY_STRING, EMPTY_STRING);
    context.fireExceptionCaught(RejectionReason.HANDSHAKE.createException(message));
    return false;
  }

  private static void writeMessage(ChannelHandlerContext context, Value... elements) {
    try (var packer = MessagePack.newDefaultBufferPacker()) {
      packer.packValue(newArray(elements));
      var _ = context.writeAndFlush(Unpooled.wrappedBuffer(packer.toByteArray()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
