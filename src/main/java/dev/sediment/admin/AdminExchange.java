package dev.sediment.admin;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.INTERNAL_SERVER_ERROR;
import static io.netty.handler.codec.http.HttpVersion.HTTP_1_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.util.ExceptionMessages;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/// Routes the first request of a connection, sends the first response and closes the connection.
/// Confined to the event loop.
@SuppressWarnings("FutureReturnValueIgnored") // A failed write or close needs no handling.
final class AdminExchange extends SimpleChannelInboundHandler<HttpObject> {
  private static final int IO_TIMEOUT_SECONDS = 10;

  final Channel channel;
  final DefaultHttpHeaders responseHeaders = new DefaultHttpHeaders();
  private final AdminRouter router;
  private @Nullable Future<?> timer;
  private boolean requestReceived;
  private boolean responseSent;

  AdminExchange(Channel channel, AdminRouter router) {
    this.channel = channel;
    this.router = router;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    scheduleTimer(IO_TIMEOUT_SECONDS, channel::close);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    responseSent = true;
    cancelTimer();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    boolean malformed = cause instanceof IllegalArgumentException;
    sendText(malformed ? BAD_REQUEST : INTERNAL_SERVER_ERROR, ExceptionMessages.describe(cause));
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, HttpObject message)
      throws IOException {
    if (message instanceof HttpRequest request && !requestReceived) {
      requestReceived = true;
      router.routeRequest(request, this);
    }
  }

  void sendText(HttpResponseStatus status, String message) {
    sendResponse(status, "text/plain; charset=utf-8", (message + "\n").getBytes(UTF_8));
  }

  void sendResponse(HttpResponseStatus status, String contentType, byte[] body) {
    if (responseSent) {
      return;
    }
    responseSent = true;
    var response = new DefaultFullHttpResponse(HTTP_1_1, status, Unpooled.wrappedBuffer(body));
    response
        .headers()
        .set(HttpHeaderNames.CONTENT_TYPE, contentType)
        .set(HttpHeaderNames.CONTENT_LENGTH, body.length)
        .set(HttpHeaderNames.CONNECTION, "close")
        .set("x-content-type-options", "nosniff")
        .add(responseHeaders);
    scheduleTimer(IO_TIMEOUT_SECONDS, channel::close);
    channel.writeAndFlush(response).addListener(ChannelFutureListener.CLOSE);
  }

  /// Replaces the previous timer, which is initially the I/O timeout.
  void scheduleTimer(int delaySeconds, Runnable action) {
    cancelTimer();
    timer = channel.eventLoop().schedule(action, delaySeconds, TimeUnit.SECONDS);
  }

  private void cancelTimer() {
    if (timer != null) {
      timer.cancel(false);
    }
  }
}
