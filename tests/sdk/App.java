import dev.opposable.OpposableInterceptor;
import java.io.IOException;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;

/** Prints what an app would see. Arguments: the site, a closed port, and any port to report to. */
public class App {
  public static void main(String[] args) throws IOException {
    OkHttpClient.Builder builder = new OkHttpClient.Builder();
    if (args.length > 2) builder.addInterceptor(new OpposableInterceptor(Integer.parseInt(args[2])));
    OkHttpClient client = builder.build();
    MediaType json = MediaType.parse("application/json");
    RequestBody once =
        new RequestBody() {
          public MediaType contentType() {
            return json;
          }

          public long contentLength() {
            return 2;
          }

          public void writeTo(BufferedSink sink) throws IOException {
            System.out.println("written");
            sink.writeUtf8("{}");
          }
        };
    RequestBody login = RequestBody.create(json, "{\"user\": \"\u00e9\\n\",\n\"password\": \"hunter2\"}");
    for (Request.Builder request :
        new Request.Builder[] {
          new Request.Builder().url(args[0] + "/login").header("Authorization", "a").post(login),
          new Request.Builder().url(args[0] + "/once").post(once),
          new Request.Builder().url(args[0] + "/big"),
          new Request.Builder().url("http://127.0.0.1:" + args[1] + "/closed")
        }) {
      try (Response response = client.newCall(request.build()).execute()) {
        System.out.println(response.code() + " " + response.body().string().hashCode());
      } catch (IOException error) {
        System.out.println(error.getClass());
      }
    }
    Request unread = new Request.Builder().url(args[0] + "/unread").build();
    System.out.println(client.newCall(unread).execute().code());
    System.in.read();
    System.exit(0);
  }
}
