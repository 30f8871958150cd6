package dev.sediment.commit;

import dev.sediment.convert.OutputFile;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// Notifies a catalog of data files through an object that is stored before each file.
@FunctionalInterface
public interface FileNotifier {
  FileNotifier NONE = _ -> null;

  /// A small object that describes a data file. It may be written more than once.
  record NotificationObject(String key, String content) {}

  /// Returns null if no catalog needs a notification for `file`.
  @Nullable NotificationObject createNotification(OutputFile file) throws IOException;

  /// Called after a daemon has uploaded a notification and its file. Must not block.
  default void onFileDelivered() {}
}
