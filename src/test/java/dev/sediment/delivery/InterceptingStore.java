package dev.sediment.delivery;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.StoreException;
import java.lang.reflect.Proxy;

/// Intercepts each write to a real store.
final class InterceptingStore {
  private static final Set<String> WRITE_METHOD_NAMES =
      Set.of("upload", "overwrite", "create", "replace");

  interface WriteInterceptor {
    Object intercept(String key, Callable<Object> write) throws Exception;
  }

  private InterceptingStore() {}

  static ObjectStore of(ObjectStore store, WriteInterceptor interceptor) {
    return (ObjectStore)
        Proxy.newProxyInstance(
            ObjectStore.class.getClassLoader(),
            new Class<?>[] {ObjectStore.class},
            (proxy, method, arguments) -> {
              Callable<Object> call = () -> method.invoke(store, arguments);
              try {
                return WRITE_METHOD_NAMES.contains(method.getName())
                    ? interceptor.intercept((String) arguments[0], call)
                    : call.call();
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  /// Returns a store that denies writes to the keys that match `isDenied`.
  static ObjectStore denyWrites(ObjectStore store, Predicate<String> isDenied) {
    return of(
        store,
        (key, write) -> {
          if (isDenied.test(key)) {
            throw new StoreException(StoreException.Reason.DENIED, "access denied", null);
          }
          return write.call();
        });
  }
}
