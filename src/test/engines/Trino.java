import io.airlift.log.Level;
import io.airlift.log.Logging;
import io.trino.plugin.hive.HivePlugin;
import io.trino.testing.StandaloneQueryRunner;
import io.trino.testing.TestingSession;
import java.util.HashMap;
import java.util.Map;

/**
 * Runs the statements on standard input in an embedded Trino, which listens on loopback only, and
 * prints each row. The catalog "hive" uses a file metastore, and "glue" uses Glue.
 */
class Trino {
  public static void main(String[] arguments) throws Exception {
    var out = System.out;
    String script = new String(System.in.readAllBytes());
    Logging.initialize().setRootLevel(Level.WARN);
    var session = TestingSession.testSessionBuilder().setCatalog("hive").setSchema("logs").build();
    var trino = new StandaloneQueryRunner(session);
    trino.installPlugin(new HivePlugin());

    Map<String, String> commonProperties = new HashMap<>();
    commonProperties.put("fs.s3.enabled", "true");
    commonProperties.put("s3.endpoint", arguments[0]);
    commonProperties.put("s3.path-style-access", "true");
    Map<String, String> hiveProperties = new HashMap<>();
    hiveProperties.put("hive.metastore", "file");
    hiveProperties.put("hive.metastore.catalog.dir", arguments[1]);
    Map<String, String> glueProperties = new HashMap<>();
    glueProperties.put("hive.metastore", "glue");
    glueProperties.put("hive.metastore.glue.endpoint-url", arguments[2]);
    glueProperties.put("hive.metastore.glue.partitions-segments", "1");
    putCredentials("hive.metastore.glue.", glueProperties);
    putCredentials("s3.", commonProperties);
    hiveProperties.putAll(commonProperties);
    glueProperties.putAll(commonProperties);
    trino.createCatalog("hive", "hive", hiveProperties);
    trino.createCatalog("glue", "hive", glueProperties);

    int exitCode = 0;
    for (String statement : script.split(";\n")) {
      try {
        for (var row : trino.execute(session, statement).getMaterializedRows()) {
          out.println("row " + row.getFields());
        }
      } catch (RuntimeException e) {
        out.println("failed: " + statement + "\n" + e);
        exitCode = 1;
      }
    }
    out.flush();
    Runtime.getRuntime().halt(exitCode);
  }

  private static void putCredentials(String prefix, Map<String, String> properties) {
    properties.put(prefix + "region", System.getenv("AWS_REGION"));
    properties.put(prefix + "aws-access-key", System.getenv("AWS_ACCESS_KEY_ID"));
    properties.put(prefix + "aws-secret-key", System.getenv("AWS_SECRET_ACCESS_KEY"));
  }
}
