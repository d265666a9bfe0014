package dev.opposable;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.text.SimpleDateFormat;
import java.util.Date;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.TimeZone;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import okhttp3.Headers;
import okhttp3.Interceptor;
import okhttp3.MediaType;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.Buffer;
import okio.ForwardingSource;
import okio.Okio;

/**
 * Reports a debug build's requests to Opposable.
 *
 * <pre>if (BuildConfig.DEBUG) builder.addInterceptor(new OpposableInterceptor());</pre>
 */
public final class OpposableInterceptor implements Interceptor {
  private static final int MAX_BODY = 128 * 1024;
  private static final int MAX_BACKLOG = 200;
  private static final int TIMEOUT_MS = 2000;
  private static final int BODY_PATIENCE_MS = 500;
  private static final long IDLE_NS = TimeUnit.SECONDS.toNanos(2);
  private static final Pattern TEXT = Pattern.compile("^text/|json|xml|urlencoded|graphql");

  private final int port;
  private final AtomicInteger backlog = new AtomicInteger();
  private final ScheduledExecutorService reporter =
      Executors.newSingleThreadScheduledExecutor(
          work -> {
            Thread thread = new Thread(work, "Opposable");
            thread.setDaemon(true);
            return thread;
          });
  private volatile long idleUntil = System.nanoTime();

  public OpposableInterceptor() {
    this(8947);
  }

  public OpposableInterceptor(int port) {
    this.port = port;
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    if (idle() || backlog.get() > MAX_BACKLOG) return chain.proceed(chain.request());
    Exchange exchange = new Exchange(chain.request());
    report(0, exchange::begun);
    Response response;
    try {
      response = chain.proceed(chain.request());
    } catch (IOException error) {
      exchange.end(chain.call().isCanceled() ? "" : error.toString());
      throw error;
    }
    exchange.answered(response);
    ResponseBody body = response.body();
    if (body == null || !isText(body.contentType()) || response.header("Content-Encoding") != null) {
      exchange.end("");
      return response;
    }
    // The body is copied as the app reads it. A stream, or a body left unread, never ends.
    report(BODY_PATIENCE_MS, exchange::ended);
    ForwardingSource copying =
        new ForwardingSource(body.source()) {
          @Override
          public long read(Buffer sink, long most) throws IOException {
            try {
              long count = super.read(sink, most);
              if (count < 0) exchange.end("");
              else exchange.copy(sink, count);
              return count;
            } catch (IOException error) {
              exchange.end(chain.call().isCanceled() ? "" : error.toString());
              throw error;
            }
          }

          @Override
          public void close() throws IOException {
            exchange.end("");
            super.close();
          }
        };
    return response
        .newBuilder()
        .body(ResponseBody.create(body.contentType(), body.contentLength(), Okio.buffer(copying)))
        .build();
  }

  private boolean idle() {
    return System.nanoTime() - idleUntil < 0;
  }

  private void report(long delayMs, Callable<String> entry) {
    backlog.incrementAndGet();
    reporter.schedule(
        () -> {
          try {
            String json = idle() ? null : entry.call();
            if (json != null) post(json);
          } catch (Exception nobodyListens) {
            idleUntil = System.nanoTime() + IDLE_NS;
          } finally {
            backlog.decrementAndGet();
          }
        },
        delayMs,
        TimeUnit.MILLISECONDS);
  }

  /** Over a plain socket, which needs no exception in the app's network security config. */
  private void post(String entry) throws IOException {
    String log = "{\"log\":{\"creator\":{\"name\":\"okhttp\"},\"_sentDateTime\":";
    byte[] body = (log + date(new Date()) + ",\"entries\":[" + entry + "]}}").getBytes(UTF_8);
    String head = "POST /opposable/har HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: ";
    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
      socket.connect(new InetSocketAddress("127.0.0.1", port), TIMEOUT_MS);
      socket.setSoTimeout(TIMEOUT_MS);
      socket.setTcpNoDelay(true);
      OutputStream out = socket.getOutputStream();
      out.write((head + body.length + "\r\n\r\n").getBytes(UTF_8));
      out.write(body);
      String status = Okio.buffer(Okio.source(socket)).readUtf8LineStrict(200);
      if (!status.contains(" 202 ")) throw new IOException(status);
    }
  }

  private final class Exchange {
    private final String id = UUID.randomUUID().toString();
    private final Date started = new Date();
    private final long clock = System.nanoTime();
    private final Request request;
    private final Buffer received = new Buffer();
    private Response response;
    private long size;
    private long elapsed;
    private String error;
    private boolean reported;

    Exchange(Request request) {
      this.request = request;
    }

    synchronized void answered(Response answer) {
      response = answer;
      elapsed = System.nanoTime() - clock;
    }

    synchronized void copy(Buffer sink, long count) {
      size += count;
      sink.copyTo(received, sink.size() - count, Math.min(count, MAX_BODY - received.size()));
    }

    synchronized void end(String failure) {
      if (error != null) return;
      error = failure;
      elapsed = System.nanoTime() - clock;
      report(0, this::ended);
    }

    String begun() {
      return opening() + "}}";
    }

    /** Null the second time. */
    String ended() throws IOException {
      String sent = sentText(request.body());
      synchronized (this) {
        if (reported) return null;
        reported = true;
        long length = response == null || response.body() == null ? 0 : response.body().contentLength();
        return opening()
            + (",\"headers\":" + headers(request.headers()))
            + (",\"postData\":{\"text\":" + quote(sent) + "}}")
            + (",\"time\":" + elapsed / 1e6)
            + (",\"response\":{\"status\":" + (response == null ? 0 : response.code()))
            + (",\"headers\":" + (response == null ? "[]" : headers(response.headers())))
            + (",\"_error\":" + quote(error == null ? "" : error))
            + (",\"content\":{\"size\":" + Math.max(size, length))
            + (",\"text\":" + quote(received.readUtf8()) + "}}}");
      }
    }

    private String opening() {
      return ("{\"_id\":" + quote(id) + ",\"startedDateTime\":" + date(started))
          + (",\"request\":{\"method\":" + quote(request.method()))
          + (",\"url\":" + quote(request.url().toString()));
    }
  }

  /** Only OkHttp's own bodies are known to be safe to write twice. */
  private static String sentText(RequestBody body) throws IOException {
    if (body == null || !body.getClass().getName().startsWith("okhttp3.")) return "";
    long length = isText(body.contentType()) ? body.contentLength() : -1;
    if (length < 0 || length > 8 * MAX_BODY) return "";
    Buffer copy = new Buffer();
    body.writeTo(copy);
    return copy.readUtf8(Math.min(copy.size(), MAX_BODY));
  }

  private static boolean isText(MediaType type) {
    return type != null && TEXT.matcher(type.type() + "/" + type.subtype()).find();
  }

  private static String headers(Headers headers) {
    StringJoiner list = new StringJoiner(",", "[", "]");
    for (int i = 0; i < headers.size(); i++) {
      list.add("{\"name\":" + quote(headers.name(i)) + ",\"value\":" + quote(headers.value(i)) + "}");
    }
    return list.toString();
  }

  private static String date(Date date) {
    SimpleDateFormat format = new SimpleDateFormat("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.US);
    format.setTimeZone(TimeZone.getTimeZone("UTC"));
    return quote(format.format(date));
  }

  private static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      if (c == '"' || c == '\\') json.append('\\').append(c);
      else if (c < ' ') json.append(c < 16 ? "\\u000" : "\\u00").append(Integer.toHexString(c));
      else json.append(c);
    }
    return json.append('"').toString();
  }
}
