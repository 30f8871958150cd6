package dev.sediment.catalog.iceberg;

import module java.base;

import java.lang.reflect.Proxy;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/// A SQLite catalog that lets a test intercept the next snapshot commit.
public final class InterceptingCatalog extends JdbcCatalog {
  interface CommitInterceptor {
    void intercept(Runnable commit) throws Exception;
  }

  private static CommitInterceptor nextInterceptor;

  static String createSettings(Path directory) {
    return "catalog.properties { catalog-impl = \"%s\", uri = \"jdbc:sqlite:%s/c.db\", warehouse = \"%s\" }\n"
        .formatted(InterceptingCatalog.class.getName(), directory, directory);
  }

  static void interceptNextCommit(CommitInterceptor interceptor) {
    nextInterceptor = interceptor;
  }

  static boolean isInterceptorConsumed() {
    return nextInterceptor == null;
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier table) {
    TableOperations delegate = super.newTableOps(table);
    return (TableOperations)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {TableOperations.class},
            (proxy, method, arguments) -> {
              if (nextInterceptor != null
                  && method.getName().equals("commit")
                  && arguments[0] instanceof TableMetadata baseMetadata
                  && arguments[1] instanceof TableMetadata updatedMetadata
                  && updatedMetadata.lastSequenceNumber() > baseMetadata.lastSequenceNumber()) {
                CommitInterceptor interceptor = nextInterceptor;
                nextInterceptor = null;
                interceptor.intercept(() -> delegate.commit(baseMetadata, updatedMetadata));
                return null;
              }
              try {
                return method.invoke(delegate, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}
