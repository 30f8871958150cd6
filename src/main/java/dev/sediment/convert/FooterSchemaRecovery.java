package dev.sediment.convert;

import static java.util.Comparator.comparing;

import module java.base;

import dev.sediment.parquet.reader.RecordReader;
import dev.sediment.schema.TableSchemaManager;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.StoreException;
import dev.sediment.table.StoreLayout;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Recovers a table's schema from its newest files, whose footers contain the stored schema. Column
/// types therefore survive the loss of `_schemas`, even if no writer has them all cached.
public record FooterSchemaRecovery(ObjectStore store, String location)
    implements TableSchemaManager.SchemaRecoverySource {
  private static final Logger LOG = LoggerFactory.getLogger(FooterSchemaRecovery.class);
  private static final int MAX_PREFIXES_PER_LEVEL = 3;
  private static final int MAX_FILES = 64;

  @Override
  public List<Struct> findSchemas() throws IOException {
    List<ObjectStore.Entry> files = new ArrayList<>();
    collectNewestFiles(StoreLayout.toPrefix(location), files);
    List<Struct> schemas = new ArrayList<>();
    for (ObjectStore.Entry file : files) {
      try {
        RecordReader.open(store, file).getStoredColumns().ifPresent(schemas::add);
      } catch (StoreException e) {
        throw e;
      } catch (IOException e) {
        String url = store.getUrl(file.key());
        LOG.warn("Cannot read the stored schema from the footer of {}: {}", url, e.getMessage());
      }
    }
    return schemas;
  }

  /// Descends into only the last few prefixes of each level, which are the latest periods.
  private void collectNewestFiles(String prefix, List<ObjectStore.Entry> files) throws IOException {
    ObjectStore.Listing listing = store.listDirectory(prefix);
    listing.objects().stream()
        .filter(file -> file.key().endsWith(StoreLayout.DATA_SUFFIX))
        .forEach(files::add);
    files.sort(comparing(ObjectStore.Entry::lastModified).reversed());
    files.subList(Math.min(files.size(), MAX_FILES), files.size()).clear();
    List<String> names = listing.childNames().stream().sorted().toList();
    int firstIndex = Math.max(0, names.size() - MAX_PREFIXES_PER_LEVEL);
    for (String name : names.subList(firstIndex, names.size())) {
      collectNewestFiles(prefix + name + "/", files);
    }
  }
}
